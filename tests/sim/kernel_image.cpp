#include "tests/sim/kernel_image.h"

#include <elf.h>
#include <sys/auxv.h>

#include <algorithm>
#include <bit>
#include <map>
#include <string>

#include "core/file.h"
#include "tests/sim/refusal.h"

// Where the no-ops before each kernel begin. The linker defines both.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const uintptr_t __start___patchable_function_entries[];
extern "C" const uintptr_t __stop___patchable_function_entries[];
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace unet::sim {
namespace {

#ifdef __x86_64__
constexpr uintptr_t kNoOpBytes = 1;
#else
constexpr uintptr_t kNoOpBytes = 4;
#endif
constexpr uintptr_t kMaxBlockThreads = 1024;

struct Symbol {
  std::string name;
  uintptr_t address;
  size_t bytes;
  bool is_data;
};

template <class T>
std::vector<T> read_table(const InputFile& file, uint64_t offset, uint64_t count) {
  std::vector<T> table(count);
  file.read(static_cast<int64_t>(offset), std::as_writable_bytes(std::span(table)));
  return table;
}

std::vector<Symbol> own_symbols() {
  const InputFile file("/proc/self/exe");
  const Elf64_Ehdr header = read_table<Elf64_Ehdr>(file, 0, 1)[0];
  const auto sections = read_table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  const auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end()) return {};
  const Elf64_Shdr& texts = sections[table->sh_link];
  const auto names = read_table<char>(file, texts.sh_offset, texts.sh_size);

  const uintptr_t base = getauxval(AT_ENTRY) - header.e_entry;
  std::vector<Symbol> symbols;
  for (const Elf64_Sym& symbol :
       read_table<Elf64_Sym>(file, table->sh_offset, table->sh_size / sizeof(Elf64_Sym)))
    symbols.push_back({&names[symbol.st_name], base + symbol.st_value, symbol.st_size,
                       ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT});
  return symbols;
}

KernelImage inspect(uintptr_t kernel) {
  static const std::vector<Symbol> symbols = own_symbols();
  const auto function = std::ranges::find(symbols, kernel, &Symbol::address);
  if (function == symbols.end())
    throw Refusal(cudaErrorInvalidDeviceFunction, "the program has been stripped of its symbols");

  uintptr_t no_ops = 0;
  for (const uintptr_t start :
       std::span(__start___patchable_function_entries, __stop___patchable_function_entries)) {
    if (start < kernel) no_ops = std::max(no_ops, start);
  }
  const bool of_another = std::ranges::any_of(symbols, [&](const Symbol& symbol) {
    return symbol.bytes > 0 && symbol.address >= no_ops && symbol.address < kernel;
  });
  if (of_another || kernel - no_ops > kMaxBlockThreads * kNoOpBytes)
    throw Refusal(cudaErrorInvalidDeviceFunction, function->name + " has no __launch_bounds__");

  KernelImage image{static_cast<int64_t>((kernel - no_ops) / kNoOpBytes)};
  // The statics of the function _Zf are called _ZZfE and then their own names, as its lambdas are.
  const std::string prefix = "_ZZ" + function->name.substr(2) + 'E';
  for (const Symbol& symbol : symbols) {
    if (symbol.is_data && symbol.name.starts_with(prefix))
      image.shared.emplace_back(std::bit_cast<std::byte*>(symbol.address), symbol.bytes);
  }
  return image;
}

}  // namespace

const KernelImage& KernelImage::of(const void* kernel) {
  static std::map<const void*, KernelImage> known;
  if (!known.contains(kernel)) known.emplace(kernel, inspect(std::bit_cast<uintptr_t>(kernel)));
  return known.at(kernel);
}

}  // namespace unet::sim
