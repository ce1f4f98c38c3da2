#include "cc/operator/attributes.h"

#include <locale.h>
#include <stdlib.h>

#include <charconv>
#include <sstream>

namespace tf_roi {
namespace {

Status Unreadable(const std::string& name, const std::string& text, const char* kind) {
  return BadSignature(name, " holds '", text, "', which is no ", kind);
}

}  // namespace

Status ParseValue(const std::string&, const std::string& text, std::string* value) {
  *value = text;
  return {};
}

Status ParseValue(const std::string& name, const std::string& text, int64_t* value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *value);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole ? Status{} : Unreadable(name, text, "integer");
}

Status ParseValue(const std::string& name, const std::string& text, double* value) {
  // The program's own locale may write a decimal comma.
  static const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
  char* end;
  *value = strtod_l(text.c_str(), &end, locale);
  const bool whole = !text.empty() && end == text.data() + text.size();
  return whole ? Status{} : Unreadable(name, text, "number");
}

Status ParseValue(const std::string& name, const std::string& text, bool* value) {
  *value = text == "1";
  return *value || text == "0" ? Status{} : Unreadable(name, text, "flag");
}

Status ParseValue(const std::string& name, const std::string& text, Dtype* value) {
  for (const auto& [known, dtype] :
       {std::pair{"half", Dtype::kFloat16}, std::pair{"bfloat16", Dtype::kBFloat16},
        std::pair{"float", Dtype::kFloat32}, std::pair{"double", Dtype::kFloat64}}) {
    *value = dtype;
    if (text == known) return {};
  }
  return Unreadable(name, text, "float type");
}

Attributes Attributes::FromText(std::string_view text) {
  Attributes attributes;
  std::istringstream entries{std::string(text)};
  for (std::string name, list;
       std::getline(entries, name, '=') && std::getline(entries, list, ';');) {
    std::vector<std::string>& values = attributes.values_[name];
    std::istringstream items(list);
    for (std::string item; std::getline(items, item, ',');) values.push_back(item);
  }
  return attributes;
}

std::string Attributes::ToText() const {
  std::string text;
  for (const auto& [name, values] : values_) {
    text += name + '=';
    for (size_t i = 0; i < values.size(); ++i) text += (i > 0 ? "," : "") + values[i];
    text += ';';
  }
  return text;
}

}  // namespace tf_roi
