// One layer of a language model under construction, and its blocks. Each takes and gives [width, tokens].
#pragma once

#include "workloads/models/decoder.hpp"
#include "workloads/models/entries.hpp"

namespace etsim::workloads::models {

// The gains and the norms' weights give queries and keys a deviation near 1.3, and let each layer add
// about 0.2 to that of the residual stream.
struct Layer : Entries {
  Layer(const Decoder& decoder, int64_t place) : model(decoder), number(place) {}

  // With `ids`, each token's chosen experts multiply. A sensitive matrix gets more bits in some layers.
  struct Matrix {
    Name name;
    int64_t inputs;
    int64_t outputs;
    double gain;
    bool is_sensitive = false;
  };
  Name product(const Name& name, const Matrix& weights, const Name& x, const Name& ids = {});
  Name normalised(const Name& name, const Name& weights, const Name& x, int64_t length, double mean_weight);
  Name function(const Name& name, const char* which, const Name& x);
  Name view(const Name& name, const Name& source, const Numbers& shape, const Numbers& float_strides,
            int64_t first_float = 0);

  const Decoder& model;
  const int64_t number;
};

Name self_attention(Layer& layer, const Name& x);
Name delta_net(Layer& layer, const Name& x);
Name feed_forward(Layer& layer, const Name& x, int64_t tokens);

}  // namespace etsim::workloads::models
