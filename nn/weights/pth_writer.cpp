#include "nn/weights/pth_writer.h"

#include <zip.h>

#include <memory>
#include <tuple>

#include "core/error.h"

namespace unet {

// The opcodes are those of pickle's protocol 2.

PthWriter::PthWriter() : pickle_("\x80\x02") { begin_dict(); }

void PthWriter::put(char opcode, uint32_t argument) {
  pickle_ += opcode;
  for (int shift = 0; shift < 32; shift += 8) pickle_ += static_cast<char>(argument >> shift);
}

PthWriter& PthWriter::text(std::string_view value) {
  put('X', static_cast<uint32_t>(value.size()));
  pickle_ += value;
  return *this;
}

PthWriter& PthWriter::integer(int64_t value) {
  if (value != static_cast<int32_t>(value)) throw Error("{} is too large for a .pth file", value);
  put('J', static_cast<uint32_t>(value));
  return *this;
}

PthWriter& PthWriter::tuple(std::span<const int64_t> values) {
  pickle_ += '(';
  for (const int64_t value : values) integer(value);
  pickle_ += 't';
  return *this;
}

PthWriter& PthWriter::none() {
  pickle_ += 'N';
  return *this;
}

PthWriter& PthWriter::begin_dict() {
  pickle_ += "}(";
  return *this;
}

PthWriter& PthWriter::end_dict() {
  pickle_ += 'u';
  return *this;
}

size_t PthWriter::add_storage(const std::vector<float>& values) {
  storages_.push_back(values);
  return storages_.size() - 1;
}

// _rebuild_tensor_v2(storage, offset, size, stride, requires_grad, hooks)
PthWriter& PthWriter::tensor(size_t storage, std::span<const int64_t> dims) {
  std::vector<int64_t> strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * dims[axis - 1];
  pickle_ += "ctorch._utils\n_rebuild_tensor_v2\n((";
  text("storage");
  pickle_ += "ctorch\nFloatStorage\n";
  text(std::to_string(storage)).text("cpu").integer(std::ssize(storages_.at(storage)));
  pickle_ += "tQ";
  integer(0).tuple(dims).tuple(strides);
  pickle_ += '\x89';
  pickle_ += "ccollections\nOrderedDict\n)RtR";
  return *this;
}

void PthWriter::save(const std::filesystem::path& path) {
  end_dict();
  pickle_ += '.';

  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  const auto require = [&](bool done) {
    if (!done)
      throw Error("{}: cannot write: {}", path.string(),
                  archive ? zip_strerror(archive.get()) : "it cannot be opened");
  };
  require(archive != nullptr);
  const auto add = [&](const std::string& name, std::span<const std::byte> bytes) {
    zip_source_t* const source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    require(source != nullptr);
    const zip_int64_t index = zip_file_add(archive.get(), ("archive/" + name).c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    require(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  };
  const auto bytes_of = [](std::string_view text) { return std::as_bytes(std::span(text)); };
  add("data.pkl", bytes_of(pickle_));
  add("byteorder", bytes_of("little"));
  for (size_t i = 0; i < storages_.size(); ++i)
    add(fmt::format("data/{}", i), std::as_bytes(std::span(storages_[i])));
  add("version", bytes_of("3\n"));
  require(zip_close(archive.get()) == 0);  // It writes beside the file, and renames.
  std::ignore = archive.release();
}

}  // namespace unet
