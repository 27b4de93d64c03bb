// The nodes from queries, keys and values to each token's row of all heads.
#pragma once

#include "workloads/models/dimensions.hpp"
#include "workloads/models/entries.hpp"

namespace etsim::workloads::models {

struct AttentionOperands {
  Name q;
  Name k;
  Name v;     // transposed, except for flash attention
  Name mask;  // empty if there is none
};

// Views [head size, heads, count] as [head size, count, heads].
Name by_head(Entries& entries, const Name& name, const Name& source, const Numbers& shape,
             int64_t element_bytes);

Name attention(Entries& entries, const Dimensions& model, const AttentionOperands& operands);

}  // namespace etsim::workloads::models
