// Writes down the graphs that llama.cpp evaluates, as a trace's entries, and the contents that no seed gives.
#pragma once

#include <ggml-cpp.h>

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cstddef>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "soc/launch.hpp"
#include "workloads/ggml/ggml_entries.hpp"

namespace etsim::workloads {

class GraphRecorder {
 public:
  explicit GraphRecorder(bool keeps_contents) : keeps_contents_(keeps_contents) {}

  // Before the node is computed. True if `add_result` must be called once it has been.
  bool add_node(const ggml_tensor* node);
  void add_result(const ggml_tensor* node);

  // `logits` is null if nothing was computed.
  void end_pass(const float* logits);

  // Throws std::invalid_argument, naming all that etsim lacks.
  boost::json::array entries(const std::string& model) const;
  void write_contents(const std::string& path) const;

 private:
  boost::json::object begin_entry(const ggml_tensor* tensor);
  std::string name_of(const ggml_tensor* tensor, bool holds_frequencies = false);
  void keep(const std::string& name, const ggml_tensor* tensor, const void* data);
  std::string unique(const std::string& name);

  bool keeps_contents_;
  GgmlEntries builder_;
  boost::json::array entries_;
  std::map<std::string, unsigned> name_counts_;
  std::map<std::string, std::string> lasting_;  // the weights and caches, by llama.cpp's names
  gguf_context_ptr contents_{gguf_init_empty()};
  std::list<std::vector<std::byte>> kept_;

  // Of the pass under way. llama.cpp uses the same tensors again for the next.
  std::map<const ggml_tensor*, std::string> names_;
  std::vector<boost::json::object> pass_;
  std::vector<size_t> in_arena_;  // indices into `pass_`
  std::vector<soc::AddressRange> arena_ranges_;
  const ggml_tensor* last_node_ = nullptr;
};

}  // namespace etsim::workloads
