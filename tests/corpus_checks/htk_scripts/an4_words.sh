# The eleven steps of the HTK Book's tutorial, with its flags, on AN4: from a grammar to word-internal triphones.
# It runs in an empty folder. AN4 is the corpus, and AUDIO a folder with each recording as NAME.wav in HTK's format.
set -e
export LC_ALL=C

# 1 to 3. A grammar, a dictionary, and sentences that the grammar allows.
sed 's/([0-9])//' "$AN4/etc/an4.dic" | awk '{for (i = 2; i <= NF; i++) $i = tolower($i); print}' | sort > spoken
printf '%s\n' 'SENT-END [] sil' 'SENT-START [] sil' 'silence sil' > pauses
cut -d' ' -f1 spoken pauses | sort -u > wlist
printf '$word = %s;\n( SENT-START < $word > SENT-END )\n' "$(cut -d' ' -f1 spoken | uniq | paste -sd'|')" > gram
HParse gram wdnet
printf '%s\n' 'AS sp' 'RS cmu' 'MP sil sil sp' > global.ded
HDMan -m -w wlist -n monophones1 -l dlog dict spoken pauses
grep -vx sp monophones1 > monophones0
HSGen -l -n 200 wdnet dict > prompts

# 4 and 5. Words, phones and features.
words() {
    echo '#!MLF!#'
    sed 's/<[/]*s>//g; s/[()]//g' "$AN4/etc/an4_$1.transcription" |
        awk '{print "\"*/" $NF ".lab\""; for (i = 1; i < NF; i++) print $i; print "."}'
}
words train > words.mlf
words test > testref.mlf
printf '%s\n' EX 'IS sil sil' 'DE sp' > phones.led
HLEd -l '*' -d dict -i phones0.mlf phones.led words.mlf
printf '%s\n' EX 'IS sil sil' > pauses.led
HLEd -l '*' -d dict -i phones1.mlf pauses.led words.mlf

printf '%s\n' 'TARGETRATE = 100000.0' 'WINDOWSIZE = 250000.0' 'NUMCHANS = 26' 'ENORMALISE = F' 'SAVECOMPRESSED = T' > common
{ cat common; echo 'TARGETKIND = MFCC_0'; } > train.conf
{ cat common; echo 'TARGETKIND = MFCC_0_D_A'; } > config
mkdir -p features $(seq -f hmm%g 0 15)
for set in train test; do
    sed 's|.*/\(.*\)|features/\1.mfc|' "$AN4/etc/an4_$set.fileids" > $set.scp
    sed "s|features/\(.*\).mfc|$AUDIO/\1.wav &|" $set.scp > code-$set.scp
done
HCopy -T 1 -C train.conf -S code-train.scp > code.log
HCopy -T 1 -C config -S code-test.scp >> code.log

# 6. A flat start.
{
    echo '~o <VecSize> 39 <MFCC_0_D_A> ~h "proto" <BeginHMM> <NumStates> 5'
    for state in 2 3 4; do
        echo "<State> $state <Mean> 39 $(printf '0 %.0s' $(seq 39)) <Variance> 39 $(printf '1 %.0s' $(seq 39))"
    done
    echo '<TransP> 5  0 1 0 0 0  0 0.6 0.4 0 0  0 0 0.6 0.4 0  0 0 0 0.7 0.3  0 0 0 0 0 <EndHMM>'
} > proto
HCompV -C config -f 0.01 -m -S train.scp -M hmm0 proto
{ echo '~o <MFCC_0_D_A> <VecSize> 39'; cat hmm0/vFloors; } > hmm0/macros
for phone in $(cat monophones0); do echo "~h \"$phone\""; sed -n '/<BEGINHMM>/,$p' hmm0/proto; done > hmm0/hmmdefs

# passes "NUMBERS" LABELS LIST [FLAGS] makes each numbered folder from the one before it.
passes() {
    for n in $1; do
        HERest $4 -T 1 -C config -I $2 -t 250.0 150.0 1000.0 -S train.scp \
            -H hmm$((n - 1))/macros -H hmm$((n - 1))/hmmdefs -M hmm$n $3 > hmm$n/log
    done
}
passes "1 2 3" phones0.mlf monophones0

# 7. A short pause that can be skipped, and that shares the middle state of silence.
cp hmm3/macros hmm3/hmmdefs hmm4
{
    echo '~h "sp" <BeginHMM> <NumStates> 3 <State> 2'
    sed -n '/~h "sil"/,/<ENDHMM>/p' hmm3/hmmdefs | sed -n '/<STATE> 3/,/<GCONST>/p' | tail -n +2
    echo '<TransP> 3  0 1 0  0 0.9 0.1  0 0 0 <EndHMM>'
} >> hmm4/hmmdefs
printf '%s\n' 'AT 2 4 0.2 {sil.transP}' 'AT 4 2 0.2 {sil.transP}' 'AT 1 3 0.3 {sp.transP}' \
    'TI silst {sil.state[3],sp.state[2]}' > sil.hed
HHEd -H hmm4/macros -H hmm4/hmmdefs -M hmm5 sil.hed monophones1
passes "6 7" phones1.mlf monophones1

# 8. The models choose among the pronunciations.
HVite -l '*' -o SWT -b silence -C config -a -H hmm7/macros -H hmm7/hmmdefs -i aligned.mlf -m -t 250.0 -y lab \
    -I words.mlf -S train.scp dict monophones1
sed -n 's|^"\*/\(.*\).lab"$|features/\1.mfc|p' aligned.mlf > train.scp
passes "8 9" aligned.mlf monophones1

# 9. Triphones that stop at the ends of words.
printf '%s\n' 'WB sp' 'WB sil' TC > triphones.led
HLEd -n triphones1 -l '*' -i wintri.mlf triphones.led aligned.mlf
{ echo 'CL triphones1'; sed 's/.*/TI T_& {(*-&+*,&+*,*-&).transP}/' monophones1; } > clone.hed
HHEd -B -H hmm9/macros -H hmm9/hmmdefs -M hmm10 clone.hed monophones1
passes "11 12" wintri.mlf triphones1 "-B -s stats"

# 10. Decision trees tie the states, and give a model to each triphone of the dictionary.
{ cat global.ded; echo TC; } > triphones.ded
HDMan -b sp -n fulllist -g triphones.ded -l flog dict-tri spoken pauses
sort -u -o fulllist fulllist triphones1
{
    printf '%s\n' 'RO 100.0 stats' 'TR 0'
    for class in 'p b t d k g' 'm n' 'y w l r' 'f v s z th hh ch jh' 'iy ih ey eh ae' 'aa ao ow uw ah er' $(cat monophones0); do
        echo "QS \"L_${class// /_}\" {$(printf '%s-*\n' $class | paste -sd,)}"
        echo "QS \"R_${class// /_}\" {$(printf '*+%s\n' $class | paste -sd,)}"
    done
    echo 'TR 2'
    for state in 2 3 4; do
        grep -vx sil monophones0 | sed "s/.*/TB 350.0 \"&_s$state\" {(&, *-&, *-&+*, &+*).state[$state]}/"
    done
    printf '%s\n' 'TR 1' 'AU "fulllist"' 'CO "tiedlist"' 'ST "trees"'
} > tree.hed
HHEd -B -H hmm12/macros -H hmm12/hmmdefs -M hmm13 tree.hed triphones1 > hmm13/log
passes "14 15" wintri.mlf tiedlist -B

# 11. Recognition.
HVite -H hmm15/macros -H hmm15/hmmdefs -S test.scp -l '*' -i recout.mlf -w wdnet -p 0.0 -s 5.0 dict tiedlist
# The words O and OH sound the same, so nothing but chance chooses between them.
HResults -e O OH -e '???' SENT-START -e '???' SENT-END -I testref.mlf tiedlist recout.mlf > results
