#include "sim/report/comparison_page.hpp"

#include <algorithm>
#include <cmath>

#include "sim/report/parts.hpp"

namespace etsim::sim {
namespace {

// It grows from the middle: to the left for less, to the right for more.
Html change_bar(double change, double largest) {
  const double width = std::abs(change) / largest / 2;
  Html segments = segment("gap", change < 0 ? 0.5 - width : 0.5, "");
  segments += segment(change < 0 ? "less" : "more", width, change < 0 ? "less" : "more");
  return bar(segments);
}

Html table(const Document::Section& section) {
  const auto style = [&](size_t column) {
    return section.columns[column].kind == Document::Kind::number ? "number" : "text";
  };
  double largest = 0;
  for (const Document::Row& row : section.rows) largest = std::max(largest, std::abs(row.change.value_or(0)));

  Html head;
  for (size_t i = 0; i < section.columns.size(); ++i)
    head += html(R"(<th class="{}">{}</th>)", style(i), section.columns[i].title);
  if (largest > 0) head += html("<th></th>");
  Html rows;
  for (const Document::Row& row : section.rows) {
    Html cells;
    for (size_t i = 0; i < row.cells.size(); ++i)
      cells += html(R"(<td class="{}">{}</td>)", style(i), row.cells[i]);
    if (largest > 0) cells += html("<td>{}</td>", change_bar(row.change.value_or(0), largest));
    rows += html("<tr>{}</tr>\n", cells);
  }
  return whole_table(head, rows);
}

Html paragraphs(const std::vector<std::string>& texts) {
  Html all;
  for (const std::string& text : texts) all += html("<p>{}</p>", text);
  return all;
}

}  // namespace

Html comparison_page(const Document& document) {
  Html sections;
  for (const Document::Section& section : document.sections) {
    sections += html("<section class=\"{}\"><h2>{} {}</h2>\n{}{}</section>\n", section.id, section.title,
                     section.subject, table(section), paragraphs(section.remarks));
  }
  return whole_page(document.title,
                    html("<header><h1>{}</h1>{}</header>\n<main class=\"comparison\">\n{}</main>",
                         document.title, paragraphs(document.summary), sections));
}

}  // namespace etsim::sim
