#include "sim/text/document.hpp"

#include <fmt/format.h>

#include <string_view>

#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

std::string prose(std::string_view text) { return with_backslashes(text, "\\`*_[]<>|&~#$"); }

// Only as code is a name safe from GitHub's mentions, links and emoji too.
std::string code(const std::string& name) {
  if (name.empty()) return "";
  std::string fence = "`";
  while (name.find(fence) != std::string::npos) fence += fence;
  const bool needs_room = fence.size() > 1 || name.starts_with(' ') || name.ends_with(' ');
  return fmt::format("{0}{1}{2}{1}{0}", fence, needs_room ? " " : "", name);
}

std::string markdown_table(const Document::Section& section) {
  std::string titles = "|";
  std::string rule = "|";
  for (const auto& [title, kind] : section.columns) {
    titles += fmt::format(" {} |", prose(title));
    rule += kind == Document::Kind::number ? "--:|" : "---|";
  }
  std::string text = titles + "\n" + rule + "\n";
  for (const Document::Row& row : section.rows) {
    text += "|";
    for (size_t i = 0; i < section.columns.size(); ++i) {
      const std::string cell = i < row.cells.size() ? row.cells[i] : "";
      const bool is_name = section.columns[i].kind == Document::Kind::name;
      text += fmt::format(" {} |", is_name ? with_backslashes(code(cell), "|") : prose(cell));
    }
    text += "\n";
  }
  return text;
}

}  // namespace

std::string as_text(const Document& document) {
  std::string text = document.title + "\n";
  for (const std::string& paragraph : document.summary) text += paragraph + "\n";
  for (const Document::Section& section : document.sections) {
    text += fmt::format("\n{}{}{}\n", section.title, section.subject.empty() ? "" : " ", section.subject);
    std::vector<Column> columns;
    columns.reserve(section.columns.size());
    for (const auto& [title, kind] : section.columns) {
      columns.push_back({title, kind == Document::Kind::number ? Align::right : Align::left});
    }
    TextTable table(columns);
    for (const Document::Row& row : section.rows) table.add(row.cells);
    if (!section.rows.empty()) text += table.text();
    for (const std::string& remark : section.remarks) text += remark + "\n";
  }
  return text;
}

std::string as_markdown(const Document& document) {
  std::string text = fmt::format("## {}\n", prose(document.title));
  for (const std::string& paragraph : document.summary) text += fmt::format("\n{}\n", prose(paragraph));
  std::string details;
  for (const Document::Section& section : document.sections) {
    std::string& part = section.is_detail ? details : text;
    part += fmt::format("\n### {}{}{}\n", prose(section.title), section.subject.empty() ? "" : " ",
                        code(section.subject));
    if (!section.rows.empty()) part += "\n" + markdown_table(section);
    for (const std::string& remark : section.remarks) part += fmt::format("\n{}\n", prose(remark));
  }
  return details.empty()
             ? text
             : fmt::format("{}\n<details><summary>Details</summary>\n{}\n</details>\n", text, details);
}

}  // namespace etsim::sim
