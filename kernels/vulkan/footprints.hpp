// The ways in which a tile of work items maps to an operand's elements.
#pragma once

#include <cstdint>

#include "kernels/vulkan/job.hpp"

namespace etsim::kernels::vulkan {

// The elements of a tensor that cover a box when the tensor is repeated.
Box repeated(const Tensor& tensor, Box box);

// The same, in whole rows.
Box repeated_rows(const Tensor& tensor, Box box);

// The matrices of a tensor that serve a box of `users` when each serves a run of neighbours, whole.
Box shared_matrices(const Tensor& tensor, const Tensor& users, Box box);

// The entries of a list of indices that belong to a box of rows.
Box entries_of(const Tensor& indices, const Box& rows);

// The rows of a table that those entries name. Throws std::out_of_range for one that the table lacks.
void visit_listed_rows(const Tensor& indices, int64_t table_rows, const Box& rows, const VisitBox& visit);

// The elements of `to` that have the same places in its order as a box has in that of `from`.
void visit_reshaped(const Tensor& from, const Box& box, const Tensor& to, const VisitBox& visit);

}  // namespace etsim::kernels::vulkan
