#pragma once

#include <cstdint>
#include <vector>

#include "data/load/read_ahead.h"
#include "data/patches/case_store.h"
#include "data/patches/patch_sampler.h"

namespace unet::data {

// The host's half of kernels/volume/packed_patch.h.

/// The most bytes that so many patches can take, if their crops have that size.
int64_t packed_capacity(const CaseStore& store, const Index3& crop, int64_t patches);

/// A job for each patch, which packs it into `memory`. With no memory there are none. Unless
/// `intensities` are allowed, a request that changes any is an Error.
ReadAhead::Reading pack_patches(CaseStore& store, std::vector<PatchRequest> requests,
                                bool intensities, std::byte* memory, int64_t capacity);

}  // namespace unet::data
