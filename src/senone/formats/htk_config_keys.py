"""The keys that an HTK config may hold. One config serves many tools, so a key is judged tool by tool."""

from typing import NamedTuple


def _read_by(modules: str, keys: str) -> dict[str, list[str]]:
    return dict.fromkeys(keys.split(), modules.split())


SUPPORTED = {
    **_read_by(
        "HPARM",
        """TARGETRATE WINDOWSIZE ZMEANSOURCE PREEMCOEF USEHAMMING ADDDITHER NUMCHANS LOFREQ HIFREQ USEPOWER
        NUMCEPS CEPLIFTER LPCORDER COMPRESSFACT RAWENERGY ENORMALISE ESCALE SILFLOOR DELTAWINDOW ACCWINDOW
        THIRDWINDOW SIMPLEDIFFS SAVECOMPRESSED SAVEWITHCRC VQTABLE""",
    ),
    **_read_by("HPARM HWAVE HCOPY HLIST", "SOURCEFORMAT TARGETFORMAT SOURCERATE SOURCEKIND TARGETKIND"),
    **_read_by("HPARM HWAVE HSHELL", "BYTEORDER NATURALREADORDER NATURALWRITEORDER"),
    **_read_by("HCOPY", "SAVEASVQ NSTREAMS"),
    **_read_by("HMODEL", "KEEPDISTINCT SAVEBINARY"),
    **_read_by("HHED", "TREEMERGE USELEAFSTATS"),
    **_read_by("HNET", "ALLOWCXTEXP ALLOWXWRDEXP FORCECXTEXP FORCELEFTBI FORCERIGHTBI CFWORDBOUNDARY"),
}
"""Each key that some tool acts on, with the module prefixes that it may have."""

IGNORED = frozenset(
    """TRACE ABORTONERR MAXTRYOPEN NONUMESCAPES EXTENDFILENAMES PROTECTSTAKS CHKHMMDEFS ALLOWOTHERHMMS
    BINARYACCFORMAT SAVEGLOBOPTS LINEIN MICIN LINEOUT
    SPEAKEROUT PHONESOUT AUDIOSIG MEASURESIL OUTSILWARN SPEECHTHRESH SILENERGY SPCSEQCOUNT SPCGLCHCOUNT
    SILSEQCOUNT SILGLCHCOUNT SILMARGIN WARPLCUTOFF WARPUCUTOFF""".split()  # noqa: SIM905
)
"""Keys that change no number: tracing, live audio, and details of how files are stored."""


class Unsupported(NamedTuple):
    tools: list[str]
    """The tools whose results the key would change. The others pass over it."""
    harmless: list[str]
    """The values that ask for what these tools do anyway."""


def _unsupported(tools: str, keys: str, harmless: str = "") -> dict[str, Unsupported]:
    return dict.fromkeys(keys.split(), Unsupported(tools.split(), harmless.split()))


_TRAINERS = "HINIT HREST HEREST HCOMPV"
_DATA_TOOLS = f"HCOPY HLIST HQUANT HVITE {_TRAINERS}"
_LABEL_TOOLS = f"HLED HLSTATS HRESULTS HVITE {_TRAINERS}"
_FALSE, _TRUE = "F FALSE", "T TRUE"

UNSUPPORTED = {
    **_unsupported(_DATA_TOOLS, "V1COMPAT DOUBLEFFT USESILDET", _FALSE),
    **_unsupported(_DATA_TOOLS, "WARPFREQ CEPSCALE", "1 1.0 1.00"),
    **_unsupported(
        _DATA_TOOLS,
        """CMEANDIR CMEANMASK CMEANPATHMASK VARSCALEDIR VARSCALEMASK VARSCALEPATHMASK VARSCALEFN MATTRANFN
        FOURTHWINDOW STEREOMODE HEADERSIZE NSAMPLES HWAVEFILTER HPARMFILTER HWAVEOFILTER HPARMOFILTER""",
    ),
    **_unsupported("HQUANT HINIT", "MAXCLUSTITER", "10"),
    **_unsupported("HQUANT HINIT", "MINCLUSTSIZE", "3"),
    **_unsupported(_LABEL_TOOLS, "SOURCELABEL TARGETLABEL", "HTK"),
    **_unsupported(_LABEL_TOOLS, "STRIPTRIPHONES", _FALSE),
    **_unsupported(_LABEL_TOOLS, "TRANSALT TRANSLEV", "0"),
    **_unsupported(_LABEL_TOOLS, "LABELSQUOTE HLABELFILTER HLABELOFILTER"),
    **_unsupported(f"HVITE HHED {_TRAINERS}", "DISCRETELZERO", _FALSE),
    **_unsupported(f"HVITE HHED {_TRAINERS}", "HMMDEFFILTER HMMDEFOFILTER HMMLISTFILTER"),
    **_unsupported("HINIT HREST", "MINSEG", "3"),
    **_unsupported("HEREST", "VARFLOORPERCENTILE", "0"),
    **_unsupported("HEREST", "MINFORPROB PRUNEINIT PRUNEINC PRUNELIM ALIGNMODELMMF ALIGNHMMLIST UPDATEMODE"),
    **_unsupported("HCOMPV", "UPDATEMEANS MINVARFLOOR"),
    **_unsupported("HHED", "APPLYVFLOOR MMFIDMASK"),
    **_unsupported("HEREST HVITE", "TRANSKIND ADAPTKIND BASECLASS REGTREE USEBIAS BLOCKSIZE SPLITTHRESH"),
    **_unsupported("HVITE", "FACTORLM FORCEOUT", _FALSE),
    **_unsupported("HVITE", "REMDUPPRON", _TRUE),
    **_unsupported("HVITE", "RECOUTPREFIX RECOUTSUFFIX LABFILEMASK HNETFILTER HDICTFILTER"),
    **_unsupported("HBUILD HLSTATS HVITE", "RAWMITFORMAT", _FALSE),
    **_unsupported("HBUILD", "HLANGMODFILTER"),
    **_unsupported("HLSTATS", "DISCOUNT", "0.5"),
    **_unsupported("HRESULTS", "NISTSCORE STRIPCONTEXT IGNORECASE", _FALSE),
    **_unsupported("HRESULTS", "REFLEVEL TESTLEVEL", "0"),
    **_unsupported("HRESULTS", "MAXWORDLEN PHRASELABEL PHONELABEL SPEAKERMASK"),
    # Only tools that senone does not have (HDecode, HLRescore) read these.
    **_unsupported("", "STARTWORD ENDWORD FIXBADLATS"),
}
