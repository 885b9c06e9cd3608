#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <sstream>
#include <stdexcept>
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

Words split(const std::string& text, char separator) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace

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
