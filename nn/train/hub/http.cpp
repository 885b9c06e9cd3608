#include "nn/train/hub/http.h"

#include <curl/curl.h>

#include <array>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>

#include "core/environment.h"
#include "core/error.h"
#include "data/discover/files.h"

namespace unet {
namespace {

struct Transfer {
  const HttpSink& sink;
  CURL* handle;
  HttpResponse response;
  std::exception_ptr error;  // An exception must not unwind through libcurl.
};

size_t on_body(char* data, size_t /*one*/, size_t count, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  try {
    curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &transfer.response.status);
    return transfer.sink(transfer.response, {data, count}) ? count : 0;
  } catch (...) {
    transfer.error = std::current_exception();
    return 0;
  }
}

size_t on_header(char* data, size_t /*one*/, size_t count, void* state) {
  const std::string line(data, count);
  const size_t colon = line.find(':');
  if (colon == std::string::npos) return count;
  const size_t first = line.find_first_not_of(" \t\r\n", colon + 1);
  if (first == std::string::npos) return count;
  static_cast<Transfer*>(state)->response.headers.try_emplace(
      data::lower_case(line.substr(0, colon)),
      line.substr(first, line.find_last_not_of(" \t\r\n") + 1 - first));
  return count;
}

/// The file of trusted certificates, or nothing if libcurl's own choice has to do.
std::optional<std::string> certificates() {
  // The library ignores the variables by which people give Python and curl their proxy's
  // certificate.
  for (const char* variable : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (auto bundle = environment(variable)) return bundle;
  }
  // The wheel's copy of it knows only where the distribution that built it keeps them.
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(bundle, ignored)) return bundle;
  }
  return std::nullopt;
}

}  // namespace

HttpResponse http_get(const HttpRequest& request, const HttpSink& sink) {
  curl_slist* list = nullptr;
  for (const std::string& header : request.headers) list = curl_slist_append(list, header.c_str());
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(list,
                                                                            curl_slist_free_all);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  if (!handle) throw Error("libcurl does not start");

  Transfer transfer{sink, handle.get()};
  std::array<char, CURL_ERROR_SIZE> detail{};
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(handle.get(), option, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "libunet");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, &transfer);
  if (const auto bundle = certificates()) set(CURLOPT_CAINFO, bundle->c_str());

  const CURLcode result = curl_easy_perform(handle.get());
  if (transfer.error) std::rethrow_exception(transfer.error);
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &transfer.response.status);
  long sent = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_REQUEST_SIZE, &sent);
  transfer.response.connected = sent > 0;
  transfer.response.timed_out = result == CURLE_OPERATION_TIMEDOUT;
  if (result != CURLE_OK) {
    transfer.response.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(result);
    if (result == CURLE_SSL_CACERT_BADFILE)
      transfer.response.failure += "; install ca-certificates, or set SSL_CERT_FILE to a bundle";
  }
  return transfer.response;
}

}  // namespace unet
