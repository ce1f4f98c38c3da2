"""Each family's raw ops on a `Device`: a GPU, the emulator, or the CPU kernels' own server."""
