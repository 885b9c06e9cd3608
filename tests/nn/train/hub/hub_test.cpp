#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "core/error.h"
#include "nn/weights/safetensors.h"
#include "tests/support/process.h"
#include "tools/shapes.h"

namespace unet::test {
namespace {

/// A server on the loopback address that gives each connection the next of some canned answers.
/// An empty answer is never sent: the connection stays open until the client leaves.
class MockHub {
 public:
  explicit MockHub(std::vector<std::string> answers)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, generic, size) != 0 || listen(socket_, 4) != 0) throw Error("cannot listen");
    getsockname(socket_, generic, &size);
    url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    thread_ = std::thread([this, answers = std::move(answers)] { serve(answers); });
  }

  ~MockHub() {
    requests();
    close(socket_);
  }

  const std::string& url() const { return url_; }

  /// Stops the server.
  const std::vector<std::string>& requests() {
    shutdown(socket_, SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
    return requests_;
  }

 private:
  void serve(const std::vector<std::string>& answers) {
    for (const std::string& answer : answers) {
      const int client = accept(socket_, nullptr, nullptr);
      if (client < 0) return;
      std::array<char, 4096> buffer{};
      recv(client, buffer.data(), buffer.size() - 1, 0);
      requests_.emplace_back(buffer.data());
      send(client, answer.data(), answer.size(), MSG_NOSIGNAL);
      if (answer.empty()) recv(client, buffer.data(), 1, 0);
      close(client);
    }
  }

  int socket_;
  std::string url_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

std::string answer(const std::string& head, const std::string& body = "") {
  return fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}", head,
                     body.size(), body);
}

class Download : public testing::Test {
 protected:
  Download() {
    write_safetensors(folder / "w",
                      {{"w", DType::kF32, {1}, [] { return to_bytes(std::vector{7.0F}); }}}, {});
    weights = read_file(folder / "w");
  }

  Outcome fetch(const MockHub& server, const Words& environment = {},
                const Words& options = {"--download-only"}) const {
    return run(Words{"unet_train", "--arch", "resnet18"} + options,
               environment + Words{"HF_ENDPOINT=" + server.url() + "/", "HF_HOME=" + home.string(),
                                   "HF_HUB_CACHE=", "HF_TOKEN=", "HF_HUB_OFFLINE=", "no_proxy=*"});
  }

  void expect_failure(const std::string& canned, int status, const std::string& cause,
                      const Words& environment = {}) const {
    const Outcome outcome = fetch(MockHub({canned}), environment);
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr(cause), HasSubstr("--pretrained none"), HasSubstr("HF_ENDPOINT")));
    EXPECT_EQ(count_files(home), 0);
  }

  TempFolder folder;
  std::filesystem::path home = folder / "home";
  std::string weights;
};

TEST_F(Download, FillsTheHubsUsualCacheAndThenNeedsNoNetwork) {
  MockHub server(
      {answer("302 Found\r\nLocation: /cdn\r\nX-Repo-Commit: c0ffee\r\nX-Linked-ETag: \"abc123\""),
       answer("200 OK\r\nETag: \"ffff\"", weights), answer("500 Unwanted")});
  const std::filesystem::path repository = home / "hub/models--timm--resnet18.tv_in1k";
  const std::filesystem::path file = repository / "snapshots/c0ffee/model.safetensors";
  EXPECT_EQ(fetch(server).out, file.string() + "\n");
  EXPECT_EQ(read_file(file), weights);
  EXPECT_EQ(std::filesystem::read_symlink(file), "../../blobs/abc123");
  EXPECT_EQ(read_file(repository / "refs/main"), "c0ffee");

  EXPECT_EQ(fetch(server).status, 0);
  EXPECT_EQ(fetch(server, {"HF_HUB_OFFLINE=1"}).status, 0);
  EXPECT_THAT(server.requests(),
              ElementsAre(HasSubstr("GET /timm/resnet18.tv_in1k/resolve/main/model.safetensors "),
                          HasSubstr("GET /cdn ")));
}

TEST_F(Download, OtherRanksWaitForItBeyondTheirTimeout) {
  tools::write_shapes(folder / "data", {.count = 2, .size = {8, 8}});
  MockHub server({"", ""});
  const Outcome outcome = fetch(server, {"HF_HUB_DOWNLOAD_TIMEOUT=4"},
                                {folder / "data", "--devices", "cpu,cpu", "--timeout", "2"});
  EXPECT_THAT(outcome.err, HasSubstr("error: rank 0: cannot download"));
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST_F(Download, HeadersCannotNameAPathOutsideTheCache) {
  const MockHub server({answer("200 OK\r\nETag: ../../../x\r\nX-Repo-Commit: ../y", weights)});
  EXPECT_THAT(fetch(server).out, HasSubstr("snapshots/" + std::string(40, '0')));
}

TEST_F(Download, AFailureNamesTheCauseAndLeavesNoFile) {
  const std::string whole = answer("200 OK", weights);
  expect_failure(answer("404 Not Found"), 2, "HTTP 404");
  expect_failure(answer("503 Busy"), 1, "503");
  expect_failure(whole.substr(0, whole.size() - 2), 1, "2 bytes");
  expect_failure(answer("200 OK", "<html>Please log in</html>"), 1, "not a whole safetensors");
  expect_failure("", 1, "1 seconds", {"HF_HUB_DOWNLOAD_TIMEOUT=1"});
  expect_failure(whole, 2, "HF_HUB_OFFLINE", {"HF_HUB_OFFLINE=true"});
}

}  // namespace

}  // namespace unet::test
