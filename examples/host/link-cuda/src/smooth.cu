// nvcc -rdc=true -ptx smooth.cu gives code like smooth.ptx.
extern "C" __device__ float smooth(float x) { return x * x * (3.0f - 2.0f * x); }
