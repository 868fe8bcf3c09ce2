# Tied-state triphones with contexts across words, from a flat start to a phone error rate on festvox-ru.
# It runs in an empty folder, and FESTVOX is the corpus. Every tenth file is test, and another tenth is left out.
set -e
export LC_ALL=C

mkdir features
ls "$FESTVOX/wav" | sed 's/.wav$//' > names
awk 'NR % 5' names > train.names
awk 'NR % 10 == 0' names > test.names
printf '%s\n' 'SOURCEFORMAT = WAV' 'TARGETKIND = MFCC_0_D_A_Z' 'TARGETRATE = 100000' 'WINDOWSIZE = 250000' \
    'NUMCHANS = 24' 'SAVEWITHCRC = F' > code.conf
echo > nothing.led
for set in train test; do
    sed 's|.*|features/&.mfc|' $set.names > $set.scp
    sed "s|.*|$FESTVOX/wav/&.wav features/&.mfc|" $set.names > code.scp
    HCopy -C code.conf -S code.scp
    sed "s|.*|$FESTVOX/lab/&.lab|" $set.names > labels.scp
    HLEd -G ESPS -l '*' -i $set.mlf -n $set.phones -S labels.scp nothing.led
done
sort train.phones > phones
grep -vx pau phones > spoken

{ printf '%s\n' '!ENTER []' '!EXIT []'; sed 's/.*/& &/' phones; } > dict
HLStats -b bigram -o phones train.mlf
HBuild -n bigram dict bigram.slf

# passes N LABELS LIST [FLAGS] trains the file `models` in place.
passes() {
    for _ in $(seq $1); do HERest $4 -B -m 1 -t 250 150 1000 -I $2 -S train.scp -H models $3; done
}

# Monophones.
{
    echo '~o <VecSize> 39 <MFCC_0_D_A_Z> ~h "proto" <BeginHMM> <NumStates> 5'
    for state in 2 3 4; do
        echo "<State> $state <Mean> 39 $(printf '0 %.0s' $(seq 39)) <Variance> 39 $(printf '1 %.0s' $(seq 39))"
    done
    echo '<TransP> 5  0 1 0 0 0  0 0.6 0.4 0 0  0 0 0.6 0.4 0  0 0 0 0.7 0.3  0 0 0 0 0 <EndHMM>'
} > proto
mkdir flat
HCompV -f 0.01 -m -S train.scp -M flat proto
{
    echo '~o <VecSize> 39 <MFCC_0_D_A_Z>'
    cat flat/vFloors
    for phone in $(cat phones); do echo "~h \"$phone\""; sed -n '/<BEGINHMM>/,$p' flat/proto; done
} > models
passes 5 train.mlf phones

# A model for each context that was seen. The pause is a context for others, and has none itself.
printf '%s\n' TC IT 'RE pau pau' > contexts.led
HLEd -n seen -l '*' -i contexts.mlf contexts.led train.mlf
{ echo 'CL seen'; sed 's/.*/TI T_& {(*-&+*,&+*,*-&).transP}/' spoken; } > clone.hed
HHEd -B -H models clone.hed phones
passes 2 contexts.mlf seen '-s stats'

# Trees tie their states, and give every other context a model.
for phone in $(cat spoken); do
    echo $phone
    for left in $(cat phones); do
        echo $left-$phone
        echo $phone+$left
        printf "$left-$phone+%s\n" $(cat phones)
    done
done | cat - <(echo pau) > all
classes=(
    'a aa ae ay e ee i ii oo u ur uu y yy' 'e ee i ii j' 'oo u ur uu' 'a aa ay' 'j l ll m mm n nn r rr' 'm mm n nn'
    'bb ch dd ff gg hh j kk ll mm nn pp rr sch ss tt vv zz' 'c ch f ff h hh k kk p pp s sch sh ss t tt pau'
    'b bb d dd g gg k kk p pp t tt' 'b bb f ff m mm p pp v vv' 'g gg h hh k kk' 'c ch s sch sh ss z zh zz'
)
{
    echo 'RO 100 stats'
    for class in "${classes[@]}" $(cat phones); do
        echo "QS \"L_${class// /_}\" {$(printf '%s-*\n' $class | paste -sd,)}"
        echo "QS \"R_${class// /_}\" {$(printf '*+%s\n' $class | paste -sd,)}"
    done
    for state in 2 3 4; do sed "s/.*/TB 750 \"&_s${state}_\" {(&,*-&,&+*,*-&+*).state[$state]}/" spoken; done
    printf '%s\n' 'AU all' 'CO tied'
} > tie.hed
HHEd -B -H models tie.hed seen
passes 2 contexts.mlf tied
echo 'MU 4 {*.state[2-4].mix}' > split.hed
HHEd -B -H models split.hed tied
passes 4 contexts.mlf tied

printf '%s\n' 'FORCECXTEXP = T' 'ALLOWXWRDEXP = T' > cross-word.conf
HVite -C cross-word.conf -H models -w bigram.slf -t 150 -s 8 -l '*' -i found.mlf -S test.scp dict tied
HResults -I test.mlf phones found.mlf > results
