// What the pages of a result and of a comparison are both made of.
#pragma once

#include <string_view>

#include "sim/report/html.hpp"
#include "sim/report/style.hpp"

namespace etsim::sim {

inline Html segment(std::string_view style, double width, std::string_view tip) {
  return html(R"(<span class="{}" style="width:{:.2f}%" title="{}"></span>)", style, 100 * width, tip);
}

inline Html bar(const Html& segments) { return html(R"(<div class="bar">{}</div>)", segments); }

inline Html whole_table(const Html& head_cells, const Html& rows) {
  return html("<table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table>", head_cells, rows);
}

inline Html whole_page(std::string_view title, const Html& body) {
  return html(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>etsim: {}</title><style>{}</style></head>
<body>{}</body></html>
)",
              title, Html{std::string(kStyle)}, body);
}

}  // namespace etsim::sim
