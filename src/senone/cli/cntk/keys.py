"""These keys of CNTK's have no setting in senone. Some cannot change a result, and others would."""

IGNORED = (
    *("traceLevel", "verbosity", "stderr", "appendLogFile", "timestamping", "progressTracing", "doneFile"),
    *("numMBsToShowResult", "firstMBsToShowResult", "numMBsToCUDAProfile", "traceGPUMemoryAllocations"),
    *("traceNodeNamesReal", "traceNodeNamesCategory", "traceNodeNamesSparse", "evalNodeNames"),
    *("profilerEnabled", "profilerBufferSize", "profilerSyncGpu", "sleepTimeBetweenRuns", "sigFigs"),
    *("tensorBoardLogDir", "tensorBoardNumMBsToLogResult", "keepCheckPointFiles", "makeMode"),
    *("initOnCPUOnly", "numCPUThreads", "forceDeterministicAlgorithms", "executionEngine", "prefetch"),
    *("shareNodeValueMatrices", "optimizeGradientAccumulation", "hyperCompressMemory", "wrecords"),
    *("maxSamplesInRAM", "numSubminibatches", "maxTempMemSizeInSamplesForCNN", "packThresholdSizeInKB"),
    *("parallelTrain", "distributedMBReading", "enableDistributedMBReading", "syncPerfStats"),
    *("parallelizationStartEpoch", "useZeroThresholdFor1BitQuantization"),
    *("multiThreadedDeserialization", "cacheIndex", "keepDataInMemory", "ndlMacros"),
    # These tune searches and criteria that are refused where they are switched on.
    *("numMiniBatch4LRSearch", "numSamples4Search", "numPrevLearnRates", "numBestSearchEpoch"),
    *("minibatchSizeTuningFrequency", "minibatchSizeTuningMax", "minibatchSearchCriterionErrorMargin"),
    *("adaptationRegWeight", "hSmoothingWeight", "frameDropThresh", "disableRegInBatchNormalization"),
    *("batchNormalizationTimeConstant", "batchNormalizationBlendTimeConstant"),
)
"""These are for CNTK's own logging, devices and memory."""

OF_SOME_ACTIONS = (
    *(
        "SGD",
        "cvReader",
        "writer",
        "outputNodeNames",
        "crossValidationInterval",
        "minibatchSize",
        "epochSize",
    ),
    *("SimpleNetworkBuilder", "NDLNetworkBuilder", "BrainScriptNetworkBuilder"),
)
"""These are known, and so are no fault in a command whose action does not read them."""

Unsupported = dict[str, str | None]
"""These keys would change the result. Each has the value at which it does not, if there is one."""

UNSUPPORTED_IN_COMMAND: Unsupported = {"forceConstantRandomSeed": "false", "optimizer": None}
UNSUPPORTED_IN_EVAL: Unsupported = {"epochSize": "0"}
UNSUPPORTED_IN_WRITE: Unsupported = {"epochSize": "0", "outputPath": None, "nodeUnitTest": "false"}
UNSUPPORTED_IN_SGD: Unsupported = {
    "gaussianNoiseInjectStd": "0",
    "adaptationRegType": "None",
    "UseAllDataForPreComputedNode": "true",
    "useAdagrad": "false",
    "gradientcheck": "false",
    "doReferenceAlign": "false",
    "saveBestModelPerCriterion": "false",
    "trainCriterionNodeName": None,
    "evalCriterionNodeName": None,
}
UNSUPPORTED_IN_PARALLEL_SGD: Unsupported = {
    "gradientBits": "32",
    "useBufferedAsyncGradientAggregation": "false",
}
UNSUPPORTED_IN_READER: Unsupported = {
    "legacyMode": None,
    "unigram": None,
    "maxSequenceSize": None,
    "maxErrors": "0",
    "sampleBasedRandomizationWindow": "true",
}
UNSUPPORTED_IN_STREAM: Unsupported = {"labelToTargetMappingFile": None, "definesMBSize": "false"}
UNSUPPORTED_IN_BUILDER: Unsupported = {
    "trainingCriterion": "CrossEntropyWithSoftmax",
    "rnnType": "SIMPLENET",
    "recurrentLayer": None,
    "directConnect": None,
    "lookupTableOrder": "0",
    "sparseinput": "false",
    "outputLayerSize": "-1",
}
