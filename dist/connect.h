#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/communicator.h"
#include "core/device.h"
#include "dist/process_group.h"

namespace unet::dist {

/// What the ranks will do with their connection.
struct Traffic {
  /// Small collectives, such as a norm's, come while gradients are being summed.
  bool beside_gradients = false;
  /// The ranks that this one will exchange rows with. They must list it too.
  std::vector<int> peers;
};

/// Joins the group's devices: by NCCL if they are GPUs, and by Gloo if they are CPUs. It ends with
/// a small checked all-reduce, and NCCL has by then taken all the memory that this traffic needs.
/// Collective; the group must outlive the result.
std::unique_ptr<Communicator> connect(ProcessGroup& group, Device& device,
                                      const Traffic& traffic = {});

/// The same, but through the library even for a group of one, which needs none.
std::unique_ptr<Communicator> connect_always(ProcessGroup& group, Device& device,
                                             const Traffic& traffic = {});

/// Such as "NCCL 2.28.9", for each library that this build has and finds.
std::vector<std::string> library_versions();

/// Why GPUs cannot be joined, and the cure. Empty if they can.
std::string nccl_trouble();

// For connect().
std::unique_ptr<Communicator> connect_gloo(ProcessGroup& group);
std::unique_ptr<Communicator> connect_nccl(ProcessGroup& group, Device& device,
                                           const Traffic& traffic);
std::string gloo_version();
std::string nccl_version();

}  // namespace unet::dist
