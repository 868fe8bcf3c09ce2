kernelSize: 9
