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
                                   "HF_HUB_CACHE=", "HF_TOKEN=", "HF_TOKEN_PATH=",
                                   "HF_HUB_OFFLINE=", "no_proxy=*"});
  }

  void expect_failure(const std::string& canned, size_t tries, int status, const std::string& cause,
                      const Words& environment = {}) const {
    const Outcome outcome = fetch(MockHub(Words(tries, canned)), environment);
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr(cause), HasSubstr("--pretrained none"), HasSubstr("HF_ENDPOINT")));
    EXPECT_EQ(count_files(home), 0);
  }

  std::string damaged() const { return weights.substr(0, weights.size() - 1) + 'x'; }

  /// By sha256sum.
  const std::string linked =
      "\r\nX-Linked-ETag: "
      "\"c5cb52736008e5526aa3f617c6adc8cc971c84a577e38806f51fdf35015fe522\"";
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
  MockHub server({"", "", ""});
  const Outcome outcome = fetch(server, {"HF_HUB_DOWNLOAD_TIMEOUT=2"},
                                {folder / "data", "--devices", "cpu,cpu", "--timeout", "2"});
  EXPECT_THAT(outcome.err, HasSubstr("error: rank 0: cannot download"));
  EXPECT_EQ(server.requests().size(), 2U);
}

TEST_F(Download, HeadersCannotNameAPathOutsideTheCache) {
  const MockHub server({answer("200 OK\r\nETag: ../../../x\r\nX-Repo-Commit: ../y", weights)});
  EXPECT_THAT(fetch(server).out, HasSubstr("snapshots/" + std::string(40, '0')));
}

TEST_F(Download, AFailureNamesTheCauseAndLeavesNoFile) {
  const std::string whole = answer("200 OK\r\nRetry-After: 0", weights);
  expect_failure(answer("404 Not Found"), 1, 2, "HTTP 404");
  expect_failure(answer("503 Busy\r\nRetry-After: 0"), 6, 1, "503");
  expect_failure(whole.substr(0, whole.size() - 2), 6, 1, "2 bytes");
  expect_failure(answer("200 OK", "<html>Please log in</html>"), 2, 1, "not a whole safetensors");
  expect_failure(answer("200 OK" + linked, damaged()), 2, 1, "SHA-256");
  expect_failure("", 2, 1, "1 seconds", {"HF_HUB_DOWNLOAD_TIMEOUT=1"});
  expect_failure(whole, 1, 2, "HF_HUB_OFFLINE", {"HF_HUB_OFFLINE=true"});
}

TEST_F(Download, GoesOnFromWhatHasArrivedAlsoInALaterProcess) {
  const auto from = [&](size_t first, size_t lacking) {
    const std::string all = answer(fmt::format("206 Partial\r\nContent-Range: bytes {}-{}/{}{}",
                                               first, weights.size() - 1, weights.size(), linked),
                                   weights.substr(first));
    return all.substr(0, all.size() - lacking);
  };
  const std::string whole = answer("200 OK" + linked, weights);
  const size_t size = weights.size();
  MockHub first({answer("429 Later\r\nRetry-After: 0"), whole.substr(0, whole.size() - 30),
                 from(size - 30, 10), answer("400 Enough")});
  EXPECT_EQ(fetch(first).status, 1);
  EXPECT_THAT(first.requests().at(2), HasSubstr(fmt::format("Range: bytes={}-", size - 30)));

  MockHub second({whole, from(size - 10, 0)});
  EXPECT_EQ(read_file(split(fetch(second).out, '\n').at(0)), weights);
  EXPECT_THAT(second.requests().at(1), HasSubstr(fmt::format("Range: bytes={}-", size - 10)));
}

TEST_F(Download, ADamagedCopyInTheCacheIsReplaced) {
  const MockHub server(Words(2, answer("200 OK" + linked, weights)));
  const std::filesystem::path file = split(fetch(server).out, '\n').at(0);
  write_file(canonical(file), damaged());
  const Outcome offline = fetch(server, {"HF_HUB_OFFLINE=1"});
  EXPECT_EQ(offline.status, 2);
  EXPECT_THAT(offline.err, HasSubstr("is damaged"));
  EXPECT_EQ(fetch(server).status, 0);
  EXPECT_EQ(read_file(file), weights);
}

TEST_F(Download, ReadsTheTokensFileAndExpandsPaths) {
  write_file(home / "token", "hf_kept\n");
  MockHub server(Words(2, answer("200 OK", weights)));
  const Words in_home{"HOME=" + folder.path().string(), "PART=b"};
  EXPECT_THAT(fetch(server, in_home + Words{"HUGGINGFACE_HUB_CACHE=~/a/${PART}/$PART"}).out,
              HasSubstr(folder / "a/b/b/models--"));
  fetch(server, {"HF_HUB_DISABLE_IMPLICIT_TOKEN=1"});
  EXPECT_THAT(server.requests(),
              ElementsAre(HasSubstr("Bearer hf_kept\r\n"), testing::Not(HasSubstr("Bearer"))));
}

}  // namespace

}  // namespace unet::test
