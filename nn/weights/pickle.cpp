#include "nn/weights/pickle.h"

#include <unordered_map>
#include "core/error.h"

namespace unet {

/// The stack machine of Python's pickletools, with nodes for its values.
class Pickle::Reader {
 public:
  explicit Reader(Pickle& pickle) : nodes_(pickle.nodes_), rest_(pickle.rest_) {}

  size_t run() {
    for (char code = take(1)[0]; code != kStop; code = take(1)[0]) {
      if (!read_value(code) && !read_container(code) && !read_object(code) && !move_values(code))
        throw InputError("its pickle has the unknown instruction {:#04x}",
                         static_cast<uint8_t>(code));
    }
    return pop();
  }

 private:
  static constexpr char kStop = '.';
  /// A state dict with its optimiser's has some tens of thousands.
  static constexpr size_t kMaxNodes = 2'000'000;

  bool read_value(char code) {
    switch (code) {
      case 'N': stack_.push_back(0); break;
      case '\x88': push({Node::kInteger, 1}); break;  // NEWTRUE
      case '\x89': push({Node::kInteger, 0}); break;
      case 'K': push({Node::kInteger, number(1)}); break;
      case 'M': push({Node::kInteger, number(2)}); break;
      case 'J': push({Node::kInteger, signed_number(4)}); break;
      case '\x8a': push_long(number(1)); break;
      case '\x8b': push_long(number(4)); break;
      case 'G':
        push_other(8);
        break;  // BINFLOAT
      // Text and bytes, with a length of 1, 4 or 8 bytes.
      case '\x8c':
      case 'U':
      case 'C': push_text(number(1)); break;
      case 'X':
      case 'T':
      case 'B': push_text(number(4)); break;
      case '\x8d':
      case '\x8e':
      case '\x96': push_text(number(8)); break;
      default: return false;
    }
    return true;
  }

  bool read_container(char code) {
    switch (code) {
      case ')':
      case ']':
      case '\x8f': push({Node::kSequence}); break;  // An empty tuple, list or set.
      case '}': push({Node::kDict}); break;
      case '\x85':
      case '\x86':
      case '\x87':
        push({.kind = Node::kSequence, .items = pop(static_cast<uint8_t>(code) - 0x84)});
        break;  // TUPLE1 to 3
      case 't':
      case 'l':
      case '\x91': push({.kind = Node::kSequence, .items = pop_to_mark()}); break;
      case 'd': push({.kind = Node::kDict, .items = pop_to_mark()}); break;
      case 'a': add_items(pop(1)); break;
      case 's': add_items(pop(2)); break;
      case 'e':
      case 'u':
      case '\x90': add_items(pop_to_mark()); break;  // APPENDS, SETITEMS, ADDITEMS
      default: return false;
    }
    return true;
  }

  bool read_object(char code) {
    switch (code) {
      case 'c': {  // GLOBAL
        const std::string_view module = line();
        push({.kind = Node::kName, .text = module, .name = line()});
        break;
      }
      case '\x93': {  // STACK_GLOBAL
        const std::vector<size_t> names = pop(2);
        push({.kind = Node::kName, .text = nodes_[names[0]].text, .name = nodes_[names[1]].text});
        break;
      }
      case 'R':
      case '\x81':
      case '\x92': {  // REDUCE, NEWOBJ, and NEWOBJ_EX with its keywords
        const std::vector<size_t> call = pop(code == '\x92' ? 3 : 2);
        push({.kind = Node::kObject, .maker = call[0], .arguments = call[1]});
        break;
      }
      case 'b': pop(); break;  // BUILD: an object's state is passed over.
      case 'Q': push({.kind = Node::kPersistent, .arguments = pop()}); break;
      default: return false;
    }
    return true;
  }

  bool move_values(char code) {
    switch (code) {
      case '\x80': take(1); break;  // PROTO
      case '\x95': take(8); break;  // FRAME
      case '(': marks_.push_back(stack_.size()); break;
      case '0': pop(); break;
      case '1': pop_to_mark(); break;
      case '2': stack_.push_back(top()); break;
      case 'q': remember(number(1)); break;
      case 'r': remember(number(4)); break;
      case '\x94': remember(std::ssize(memo_)); break;
      case 'h': recall(number(1)); break;
      case 'j': recall(number(4)); break;
      default: return false;
    }
    return true;
  }

  std::string_view take(int64_t count) {
    if (count < 0 || count > std::ssize(rest_)) throw InputError("its pickle is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::string_view line() {
    const std::string_view text = take(static_cast<int64_t>(rest_.find('\n')));
    take(1);
    return text;
  }

  int64_t number(int64_t bytes) {
    uint64_t value = 0;
    for (int shift = 0; const char byte : take(bytes))
      value |= uint64_t{static_cast<uint8_t>(byte)} << 8 * shift++;
    return static_cast<int64_t>(value);
  }

  int64_t signed_number(int64_t bytes) {
    const int64_t unused = 64 - 8 * bytes;
    return bytes == 0 ? 0 : number(bytes) << unused >> unused;
  }

  void push(Node node) {
    if (nodes_.size() == kMaxNodes) throw InputError("its pickle has over {} values", kMaxNodes);
    stack_.push_back(nodes_.size());
    nodes_.push_back(std::move(node));
  }
  void push_text(int64_t bytes) { push({.kind = Node::kText, .text = take(bytes)}); }
  void push_other(int64_t bytes) { push({.text = take(bytes)}); }
  void push_long(int64_t bytes) {
    bytes > 8 ? push_other(bytes) : push({Node::kInteger, signed_number(bytes)});
  }

  void require_values(size_t count) const {
    if (stack_.size() < count + (marks_.empty() ? 0 : marks_.back()))
      throw InputError("its pickle uses a value that it has not made");
  }

  size_t top() const {
    require_values(1);
    return stack_.back();
  }

  size_t pop() { return pop(1)[0]; }
  std::vector<size_t> pop(size_t count) {
    require_values(count);
    std::vector<size_t> values(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  std::vector<size_t> pop_to_mark() {
    if (marks_.empty()) throw InputError("its pickle ends a container that it has not begun");
    std::vector<size_t> values = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  void add_items(const std::vector<size_t>& items) {
    std::vector<size_t>& all = nodes_[top()].items;
    all.insert(all.end(), items.begin(), items.end());
  }

  void remember(int64_t key) { memo_[key] = top(); }
  void recall(int64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) throw InputError("its pickle recalls a value that it has not kept");
    stack_.push_back(found->second);
  }

  std::vector<Node>& nodes_;
  std::string_view& rest_;
  std::vector<size_t> stack_, marks_;
  std::unordered_map<int64_t, size_t> memo_;
};

Pickle::Pickle(std::string_view bytes) : rest_(bytes) { root_ = Reader(*this).run(); }

const Pickle::Node& Pickle::item(const Node& sequence, size_t index, Node::Kind kind) const {
  if (sequence.kind != Node::kSequence || index >= sequence.items.size() ||
      nodes_[sequence.items[index]].kind != kind)
    throw InputError("its pickle describes a tensor as PyTorch does not");
  return nodes_[sequence.items[index]];
}

const Pickle::Node* Pickle::find(const Node& dict, std::string_view key) const {
  if (dict.kind != Node::kDict && dict.kind != Node::kObject) return nullptr;
  for (size_t i = 0; i + 1 < dict.items.size(); i += 2) {
    const Node& candidate = nodes_[dict.items[i]];
    if (candidate.kind == Node::kText && candidate.text == key) return &nodes_[dict.items[i + 1]];
  }
  return nullptr;
}

}  // namespace unet
