#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <openssl/evp.h>

#include "base/text.h"
#include "connectors/formats/json/base64.h"
#include "connectors/formats/raw/charset.h"
#include "sql/expr/call.h"
#include "sql/expr/cast.h"
#include "sql/expr/utf8.h"

// Digests, and ways to write bytes as text.

namespace weir::sql {
namespace {

using std::string_view;

constexpr DataType kString = DataType::string();
constexpr string_view kLowerDigits = "0123456789abcdef";
constexpr string_view kUpperDigits = "0123456789ABCDEF";

void append_hex(ByteBuffer& out, string_view bytes, string_view digits) {
  for (const char byte : bytes) {
    out.push_back(digits[static_cast<unsigned char>(byte) >> 4U]);
    out.push_back(digits[static_cast<unsigned char>(byte) & 0xFU]);
  }
}

/// Appends the byte that the digits stand for, if they are all hexadecimal.
bool append_from_hex(ByteBuffer& out, string_view digits) {
  unsigned char byte = 0;
  const char* end = std::to_address(digits.end());
  if (std::from_chars(std::to_address(digits.begin()), end, byte, 16).ptr != end) return false;
  out.push_back(static_cast<char>(byte));
  return true;
}

ExprPtr bind_digest(Call& call) {
  std::string name = call.name;
  if (name == "SHA2") {
    const Expr& bits = *call.args[1];
    const std::int64_t size =
        bits.is_literal() && !bits.is_null_literal() ? bits.value<std::int64_t>() : 0;
    if (size != 224 && size != 256 && size != 384 && size != 512) {
      throw ExpressionError("the size for SHA2 must be the constant 224, 256, 384 or 512");
    }
    name = fmt::format("SHA{}", size);
  }
  const std::shared_ptr<EVP_MD> digest(EVP_MD_fetch(nullptr, name.c_str(), nullptr), EVP_MD_free);
  if (!digest) throw ExpressionError("this machine's OpenSSL does not offer " + name);
  DataType type{.id = TypeId::kChar, .precision = 2 * EVP_MD_get_size(digest.get())};
  if (call.name == "SHA2") type = {.id = TypeId::kVarchar, .precision = 2 * EVP_MAX_MD_SIZE};
  return call.result(
      type, per_row([digest](ByteBuffer& out, string_view bytes) {
        std::array<unsigned char, EVP_MAX_MD_SIZE> sum{};
        unsigned size = 0;
        if (EVP_Digest(bytes.data(), bytes.size(), sum.data(), &size, digest.get(), nullptr) != 1) {
          throw ValueError("OpenSSL could not compute the digest");
        }
        append_hex(out, {reinterpret_cast<const char*>(sum.data()), size}, kLowerDigits);
      }));
}

ExprPtr bind_hex(Call& call) {
  if (call.type(0).is_integer()) {
    return call.result(kString, per_row([](std::int64_t value) {
                         return fmt::format("{:X}", static_cast<std::uint64_t>(value));
                       }));
  }
  if (!call.type(0).is_text() && !call.type(0).is_binary()) {
    call.fail_types("it takes an integer or a STRING");
  }
  return call.result(kString, per_row([](ByteBuffer& out, string_view bytes) {
                       append_hex(out, bytes, kUpperDigits);
                     }));
}

ExprPtr bind_unhex(Call& call) {
  return call.result(DataType::bytes(), per_row([](ByteBuffer& out, string_view text) {
                       // Flink reads an odd first digit as a zero byte.
                       if (text.size() % 2 == 1) out.push_back('\0');
                       if (text.find_first_not_of("0123456789abcdefABCDEF") != string_view::npos)
                         return false;
                       for (std::size_t at = text.size() % 2; at < text.size(); at += 2) {
                         append_from_hex(out, text.substr(at, 2));
                       }
                       return true;
                     }));
}

ExprPtr bind_to_base64(Call& call) {
  return call.result(kString, per_row([](ByteBuffer& out, string_view bytes) {
                       json::append_base64(out, bytes);
                     }));
}

ExprPtr bind_from_base64(Call& call) {
  const ExprPtr bytes =
      call.result(DataType::bytes(), per_row([](ByteBuffer& out, string_view text) {
                    std::string padded(text);
                    padded.append((4 - (text.size() % 4)) % 4, '=');
                    if (!json::append_from_base64(out, padded)) {
                      throw ValueError(quote(text, 100) + " is not base64");
                    }
                  }));
  return cast(bytes, kString, call.session);
}

raw::Charset charset_of(const Call& call) {
  if (const auto charset = raw::find_charset(call.constant_text(1, "the character set")))
    return *charset;
  throw ExpressionError(
      "the character set must be UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE or UTF-16LE");
}

/// A character that the set lacks becomes '?'.
ExprPtr bind_encode(Call& call) {
  return call.result(DataType::bytes(),
                     per_row([charset = charset_of(call)](ByteBuffer& out, string_view text) {
                       while (const auto stop = raw::append_from_utf8(out, text, charset)) {
                         out.push_back('?');
                         text = skip_characters(text.substr(*stop), 1);
                       }
                     }));
}

/// What is not in the set becomes U+FFFD.
ExprPtr bind_decode(Call& call) {
  const raw::Charset charset = charset_of(call);
  if (charset == raw::Charset::kUtf8) return cast(call.args[0], kString, call.session);
  const std::size_t unit = charset >= raw::Charset::kUtf16 ? 2 : 1;
  return call.result(kString, per_row([=](ByteBuffer& out, string_view bytes) {
                       while (const auto stop = raw::append_as_utf8(out, bytes, charset)) {
                         out.append("\uFFFD");
                         bytes.remove_prefix(std::min(*stop + unit, bytes.size()));
                       }
                     }));
}

/// application/x-www-form-urlencoded
ExprPtr bind_url_encode(Call& call) {
  return call.result(kString, per_row([](ByteBuffer& out, string_view text) {
                       for (const char& c : text) {
                         if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                             (c >= '0' && c <= '9') || string_view(".-*_ ").contains(c)) {
                           out.push_back(c == ' ' ? '+' : c);
                         } else {
                           out.push_back('%');
                           append_hex(out, {&c, 1}, kUpperDigits);
                         }
                       }
                     }));
}

ExprPtr bind_url_decode(Call& call) {
  const ExprPtr bytes =
      call.result(DataType::bytes(), per_row([](ByteBuffer& out, string_view text) {
                    for (; !text.empty(); text.remove_prefix(text[0] == '%' ? 3 : 1)) {
                      if (text[0] != '%') {
                        out.push_back(text[0] == '+' ? ' ' : text[0]);
                      } else if (text.size() < 3 || !append_from_hex(out, text.substr(1, 2))) {
                        return false;
                      }
                    }
                    return true;
                  }));
  return cast(bytes, kString, call.session);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"MD5", "STRING or BYTES", bind_digest},
    {"SHA1", "STRING or BYTES", bind_digest},
    {"SHA224", "STRING or BYTES", bind_digest},
    {"SHA256", "STRING or BYTES", bind_digest},
    {"SHA384", "STRING or BYTES", bind_digest},
    {"SHA512", "STRING or BYTES", bind_digest},
    {"SHA2", "STRING or BYTES, INTEGER", bind_digest},
    {"HEX", "ANY", bind_hex},
    {"UNHEX", "STRING", bind_unhex},
    {"TO_BASE64", "STRING or BYTES", bind_to_base64},
    {"FROM_BASE64", "STRING or BYTES", bind_from_base64},
    {"ENCODE", "STRING, STRING", bind_encode},
    {"DECODE", "STRING or BYTES, STRING", bind_decode},
    {"URL_ENCODE", "STRING", bind_url_encode},
    {"URL_DECODE", "STRING", bind_url_decode},
});

}  // namespace

std::span<const Function> encoding_functions() { return kFunctions; }

}  // namespace weir::sql
