#include "data/text/xml_file.h"

#include <expat.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <vector>

#include "core/error.h"
#include "core/format.h"

namespace unet::data {
namespace {

class XmlReader : Immovable {
 public:
  XmlReader(const XmlVisitor& at_start, const XmlVisitor& at_end)
      : at_start_(at_start), at_end_(at_end) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), guarded<&XmlReader::start>, guarded<&XmlReader::end>);
    XML_SetCharacterDataHandler(parser_.get(), guarded<&XmlReader::add_text>);
    XML_SetEntityDeclHandler(parser_.get(), [](void* self, auto... /*declaration*/) {
      guarded<&XmlReader::refuse_entity>(self);
    });
  }

  void read(const InputFile& file) {
    // Expat starts an unfinished tag again with each piece, so they are large.
    constexpr int64_t kPieceBytes = int64_t{8} << 20;
    if (file.size() == 0) throw InputError("the file is empty");
    if (file.size() > kMaxXmlBytes)
      throw InputError("it has {}, and the limit is {}", format_bytes(file.size()),
                       format_bytes(kMaxXmlBytes));
    for (int64_t at = 0; at < file.size(); at += kPieceBytes) {
      const std::string piece = file.read(at, std::min(kPieceBytes, file.size() - at));
      const bool parsed = XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()),
                                    int{at + kPieceBytes >= file.size()}) == XML_STATUS_OK;
      if (failure_) std::rethrow_exception(failure_);
      if (!parsed)
        throw InputError("truncated or corrupt XML: {}",
                         XML_ErrorString(XML_GetErrorCode(parser_.get())));
      if (at - last_event_ > kMaxXmlTagBytes)
        throw InputError("a tag or a text is longer than the limit, {}",
                         format_bytes(kMaxXmlTagBytes));
    }
  }

  uint64_t line() const { return XML_GetCurrentLineNumber(parser_.get()); }

 private:
  /// No exception may pass through Expat.
  template <auto kMethod, class... Arguments>
  static void guarded(void* user, Arguments... arguments) {
    auto& self = *static_cast<XmlReader*>(user);
    try {
      if (!self.failure_) (self.*kMethod)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  void start(const char* name, const char** attributes) {
    if (path_.size() == kMaxXmlDepth)
      throw InputError("it is nested deeper than the limit, {}", kMaxXmlDepth);
    path_.emplace_back(name);
    text_.clear();
    last_event_ = XML_GetCurrentByteIndex(parser_.get());
    at_start_({path_, attributes});
  }

  void end(const char* /*name*/) {
    if (at_end_) at_end_({path_, nullptr, text_});
    path_.pop_back();
    text_.clear();
  }

  void add_text(const char* text, int length) { text_.append(text, length); }

  void refuse_entity() const { throw InputError("it declares entities, which are not read"); }

  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  const XmlVisitor& at_start_;
  const XmlVisitor& at_end_;
  std::vector<std::string> path_;
  std::string text_;
  int64_t last_event_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::string_view XmlElement::operator[](std::string_view attribute) const {
  for (const char* const* pair = attributes; pair != nullptr && *pair != nullptr; pair += 2) {
    if (attribute == pair[0]) return pair[1];
  }
  return {};
}

void read_xml(const InputFile& file, const XmlVisitor& at_start, const XmlVisitor& at_end) {
  XmlReader reader(at_start, at_end);
  try {
    reader.read(file);
  } catch (const InputError& error) {
    throw InputError("{}: line {}: {}", file.path().string(), reader.line(), error.what());
  }
}

}  // namespace unet::data
