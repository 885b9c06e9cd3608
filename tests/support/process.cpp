#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "core/file.h"

namespace unet::test {
namespace {

std::vector<char*> pointers(Words& words) {
  std::vector<char*> list;
  for (std::string& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

}  // namespace

Words split(const std::string& text, char separator) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 60'000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return false;
}

namespace {

/// From /proc/PID/stat. The state is 'Z' for a process that does not exist.
std::pair<char, pid_t> state_and_parent(const std::string& process) {
  std::string line;
  std::getline(std::ifstream("/proc/" + process + "/stat"), line);
  std::pair<char, pid_t> found{'Z', 0};
  std::istringstream(line.substr(line.rfind(')') + 1)) >> found.first >> found.second;
  return found;
}

}  // namespace

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name[0] <= '9' && state_and_parent(name).second == parent)
      children.push_back(std::stoi(name));
  }
  // Numbers wrap around, so they are counted from the parent's.
  std::ranges::sort(children, {},
                    [&](pid_t child) { return static_cast<unsigned>(child - parent); });
  return children;
}

bool is_alive(pid_t process) { return state_and_parent(std::to_string(process)).first != 'Z'; }

std::string Tool::output() const { return read_file(streams_ / "out"); }

Tool::Tool(const Words& command, const Words& environment) {
  Words arguments = command;
  arguments[0] = std::filesystem::canonical("/proc/self/exe").parent_path() / "../bin" / command[0];
  Words variables = environment;  // The first of a name counts.
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, (streams_ / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, 2, (streams_ / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  const int error = posix_spawn(&pid_, arguments[0].c_str(), &actions, nullptr,
                                pointers(arguments).data(), pointers(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + arguments[0]);
}

Tool::~Tool() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Outcome Tool::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(streams_ / "out"),
          read_file(streams_ / "err")};
}

std::vector<double> column(const std::filesystem::path& csv, const std::string& name) {
  const Words lines = split(read_file(csv), '\n');
  const Words header = split(lines.at(0), ',');
  const size_t index = std::ranges::find(header, name) - header.begin();
  std::vector<double> values;
  for (size_t row = 1; row < lines.size(); ++row)
    values.push_back(std::stod(split(lines[row], ',').at(index)));
  return values;
}

}  // namespace unet::test
