// Binary XML: a header and then tokens. Names are defined once and referred to by number. The
// text is that of CAST(value AS nvarchar(max)), which has no declaration, DOCTYPE or CDATA.
#include <vector>

#include "base/error.hpp"
#include "logparse/rows/text.hpp"
#include "logparse/rows/value.hpp"
#include "logparse/rows/xml_input.hpp"

namespace trnkit {
namespace {

enum XmlToken : u8 {
  kQualifiedNameValue = 0x8c,
  kForgetNames = 0xe9,
  kExtension = 0xea,
  kEndNested = 0xeb,
  kNested = 0xec,
  kDefineQualifiedName = 0xef,
  kDefineName = 0xf0,
  kEndCdata = 0xf1,
  kCdata = 0xf2,
  kComment = 0xf3,
  kInstruction = 0xf4,
  kEndAttributes = 0xf5,
  kAttribute = 0xf6,
  kEndElement = 0xf7,
  kElement = 0xf8,
  kDoctypeSubset = 0xf9,
  kDoctypePublic = 0xfa,
  kDoctypeSystem = 0xfb,
  kDoctype = 0xfc,
  kEncoding = 0xfd,
  kDeclaration = 0xfe,
};

constexpr size_t kDeepestXml = 1024;  // SQL Server allows 128 levels
constexpr size_t kMostXmlNames = size_t{1} << 20;
constexpr size_t kMostXmlGrowth = 1024;  // bytes of text for each stored byte

class XmlPrinter {
 public:
  XmlPrinter(Buffer& out, ByteView bytes)
      : out_(out), in_(bytes), most_size_(out.size() + kMostXmlGrowth * bytes.size()) {}

  void print() {
    open_document();
    while (!in_.at_end()) {
      const u8 token = in_.byte();
      if (!read_definition(token)) {
        print_token(token);
      }
      require(out_.size() <= most_size_, "grows more than 1024-fold as text");
    }
    require(open_.empty() && documents_.size() == 1, "ends inside an element");
  }

 private:
  struct Name {
    ByteView prefix;
    ByteView local;
  };
  struct Document {
    std::vector<ByteView> words{{}};
    std::vector<Name> names{{}};
  };
  enum class Place : u8 { content, start_tag, attribute };
  enum class Previous : u8 { markup, text, typed_value };

  static void require(bool condition, std::string_view problem) {
    if (!condition) {
      throw InputError("an xml value {}", problem);
    }
  }

  void open_document() {
    const ByteView header = in_.take(5);
    require(header.get<u16>(0) == 0xffdf && header[2] <= 2 && header.get<u16>(3) == 1200,
            "has an unknown header");
    require(documents_.size() < kDeepestXml, "nests more than 1024 documents");
    documents_.emplace_back();
  }

  template <class T>
  T take_defined(const std::vector<T>& defined) {
    const size_t number = in_.number();
    require(number < defined.size(), "uses a name that it has not defined");
    return defined[number];
  }

  // Handles the tokens that print nothing.
  bool read_definition(u8 token) {
    Document& document = documents_.back();
    switch (token) {
      case kDefineName:
        require(++defined_ <= kMostXmlNames, "defines more than a million names");
        document.words.push_back(in_.utf16());
        break;
      case kDefineQualifiedName:
        require(++defined_ <= kMostXmlNames, "defines more than a million names");
        take_defined(document.words);  // the namespace, which an attribute declares
        document.names.push_back({take_defined(document.words), take_defined(document.words)});
        break;
      case kForgetNames:
      case kEndNested:
        defined_ -= document.words.size() + document.names.size() - 2;
        document = {};
        documents_.resize(documents_.size() - (token == kEndNested ? 1 : 0));
        require(!documents_.empty(), "ends a document that it has not begun");
        break;
      case kNested:
        open_document();
        break;
      case kExtension:
        in_.counted_bytes();
        break;
      case kDeclaration:
        in_.utf16();
        if (in_.byte() == kEncoding) {
          in_.utf16();
          in_.byte();  // "standalone", which otherwise was the byte before
        }
        break;
      case kDoctype:
      case kDoctypeSystem:
      case kDoctypePublic:
      case kDoctypeSubset:
        in_.utf16();
        break;
      default:
        return token == kEndCdata;
    }
    return true;
  }

  void print_token(u8 token) {
    switch (token) {
      case kElement:
        start_content();
        require(open_.size() < kDeepestXml, "nests more than 1024 elements");
        open_.push_back(take_defined(documents_.back().names));
        print_name("<", open_.back(), "");
        place_ = Place::start_tag;
        break;
      case kAttribute:
        require(place_ != Place::content, "has an attribute outside a tag");
        print_name(place_ == Place::attribute ? "\" " : " ", take_defined(documents_.back().names),
                   "=\"");
        place_ = Place::attribute;
        break;
      case kEndAttributes:
        require(place_ == Place::attribute, "ends attributes that it has not begun");
        out_.push_back('"');
        place_ = Place::start_tag;
        break;
      case kEndElement:
        end_element();
        break;
      case kComment:
        start_content();
        print_name("<!--", {{}, in_.utf16()}, "-->");
        break;
      case kInstruction: {
        start_content();
        print_name("<?", {{}, take_defined(documents_.back().words)}, "");
        const ByteView data = in_.utf16();
        print_name(data.empty() ? "" : " ", {{}, data}, "?>");
        break;
      }
      default:
        return print_value(token);
    }
    previous_ = Previous::markup;
  }

  void start_content() {
    require(place_ != Place::attribute, "has markup inside an attribute");
    out_.append(std::exchange(place_, Place::content) == Place::start_tag ? ">" : "");
  }

  void end_element() {
    require(!open_.empty() && place_ != Place::attribute, "ends an element that is not open");
    if (std::exchange(place_, Place::content) == Place::start_tag) {
      out_.append("/>");
    } else {
      print_name("</", open_.back(), ">");
    }
    open_.pop_back();
  }

  void print_name(const char* before, const Name& name, const char* after) {
    out_.append(before);
    append_utf16_as_utf8(out_, name.prefix);
    out_.append(name.prefix.empty() || name.local.empty() ? "" : ":");
    append_utf16_as_utf8(out_, name.local);
    out_.append(after);
  }

  void print_value(u8 token) {
    const bool in_attribute = place_ == Place::attribute;
    if (!in_attribute) {
      start_content();
    }
    text_.clear();
    bool is_text = token == kCdata;
    Name name;
    if (token == kQualifiedNameValue) {
      name = take_defined(documents_.back().names);
    } else if (token == kCdata) {
      append_utf16_as_utf8(text_, in_.utf16());
    } else {
      is_text = in_.append_value(text_, token);
    }
    // Typed values in a row are the members of a list.
    const bool in_list =
        previous_ == Previous::typed_value || (previous_ == Previous::text && !is_text);
    print_name(in_list ? " " : "", name, "");
    print_escaped(text_.chars(), in_attribute);
    previous_ = is_text ? Previous::text : Previous::typed_value;
  }

  void print_escaped(std::string_view text, bool in_attribute) {
    // A reference at its end keeps text of only white space from being dropped when it is parsed.
    const bool blank = !in_attribute && text.find_first_not_of(" \t\n\r") == std::string_view::npos;
    size_t done = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      const char* reference = reference_for(text[at], in_attribute, blank && at + 1 == text.size());
      if (reference != nullptr) {
        out_.append(text.substr(done, at - done));
        out_.append(reference);
        done = at + 1;
      }
    }
    out_.append(text.substr(done));
  }

  static const char* reference_for(char character, bool in_attribute, bool ends_blank) {
    switch (character) {
      case '&':
        return "&amp;";
      case '<':
        return "&lt;";
      case '>':
        return "&gt;";
      case '\r':
        return "&#x0D;";
      case '"':
        return in_attribute ? "&quot;" : nullptr;
      case '\t':
        return in_attribute || ends_blank ? "&#x09;" : nullptr;
      case '\n':
        return in_attribute || ends_blank ? "&#x0A;" : nullptr;
      case ' ':
        return ends_blank ? "&#x20;" : nullptr;
      default:
        return nullptr;
    }
  }

  Buffer& out_;
  XmlInput in_;
  size_t most_size_;
  std::vector<Document> documents_;
  std::vector<Name> open_;
  size_t defined_ = 0;
  Buffer text_;
  Place place_ = Place::content;
  Previous previous_ = Previous::markup;
};

}  // namespace

void append_xml(Buffer& out, ByteView bytes) {
  if (!bytes.empty()) {
    XmlPrinter(out, bytes).print();
  }
}

}  // namespace trnkit
