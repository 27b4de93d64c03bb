// Paragraphs and tables, for a terminal, a pull request or a page.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace etsim::sim {

struct Document {
  enum class Kind : uint8_t { words, name, number };  // a name is the user's, and may look like markup

  struct Column {
    std::string title;
    Kind kind = Kind::number;
  };

  struct Row {
    std::vector<std::string> cells;
    std::optional<double> change = {};  // a page draws it as a bar
  };

  struct Section {
    std::string id;  // of its kind, for a page's style
    std::string title;
    std::string subject = {};  // a name after the title
    std::vector<Column> columns = {};
    std::vector<Row> rows = {};
    std::vector<std::string> remarks = {};
    bool is_detail = false;  // Markdown folds it away
  };

  std::string title;
  std::vector<std::string> summary;
  std::vector<Section> sections;
};

std::string as_text(const Document& document);
std::string as_markdown(const Document& document);  // GitHub's

}  // namespace etsim::sim
