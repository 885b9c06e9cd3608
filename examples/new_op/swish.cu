#include "swish_math.h"

template struct unet::kernels::cuda::Map<example::Swish>;
template struct unet::kernels::cuda::Map<example::SwishGrad>;
