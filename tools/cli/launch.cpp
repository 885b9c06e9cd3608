#include "tools/cli/launch.h"

#include "core/error.h"
#include "dist/devices.h"
#include "dist/signals.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"

namespace unet::tools {

std::vector<Option> launch_options(LaunchArguments& arguments) {
  return {text_option({"--devices", "LIST",
                       "GPU numbers such as 0,1; or cpu; or cpu,cpu for two CPU processes. auto "
                       "means every GPU, or the CPU if there is none."},
                      arguments.devices),
          option(
              {"--timeout", "SECONDS",
               "How long a process (rank) waits for another before the run fails."},
              [&arguments](const std::string& given) {
                arguments.timeout_seconds = parse_duration(given, 1);
              },
              [&arguments] { return fmt::format("{}", arguments.timeout_seconds); }),
          integer_option({"--port", "N",
                          "The port on which rank 0 listens, when there are several machines. "
                          "Default: taken from the launcher."},
                         arguments.port, 1, 65535)};
}

Launch::Launch(const LaunchArguments& arguments, bool alone) {
  const std::optional<dist::Placement> given = dist::detect_placement();
  std::vector<DeviceId> devices = parse_devices(arguments.devices, "--devices");
  if (devices.empty()) {
    const Notice silent = [](const std::string& /*text*/) {};
    const bool speaks = !given || given->rank == 0;
    devices = default_devices(speaks ? print_note : silent, speaks ? print_warning : silent);
  }
  placement_ = given.value_or(dist::Placement{.size = static_cast<int>(devices.size())});

  dist::Meeting meeting;
  if (!alone && given) meeting = dist::meet(*given, arguments.port, arguments.timeout_seconds);
  if (!alone && !given) meeting = dist::start_ranks(ranks(), arguments.command_line);
  dist::catch_stop_signals();
  group_.emplace(std::move(meeting),
                 dist::ProcessGroup::Options{arguments.timeout_seconds, print_error});
  guard([&] { device_ = dist::device_of(placement_, devices); });
}

void Launch::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    if (group().size() == 1) throw;
    group().fail(exit_status_of(error), cause_of(error));
  }
}

}  // namespace unet::tools
