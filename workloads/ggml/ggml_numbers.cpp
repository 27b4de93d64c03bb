#include "workloads/ggml/ggml_numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

namespace etsim::workloads {
namespace {

// Each list is in the order of the numbers, with "-" for one that is not in use.
constexpr std::string_view kOperations =
    "NONE DUP ADD ADD_ID ADD1 ACC SUB MUL DIV SQR SQRT LOG SIN COS SUM SUM_ROWS CUMSUM MEAN ARGMAX "
    "COUNT_EQUAL REPEAT REPEAT_BACK CONCAT SILU_BACK NORM RMS_NORM RMS_NORM_BACK GROUP_NORM L2_NORM "
    "MUL_MAT MUL_MAT_ID OUT_PROD SCALE SET CPY CONT RESHAPE VIEW PERMUTE TRANSPOSE GET_ROWS GET_ROWS_BACK "
    "SET_ROWS DIAG DIAG_MASK_INF DIAG_MASK_ZERO SOFT_MAX SOFT_MAX_BACK ROPE ROPE_BACK CLAMP "
    "CONV_TRANSPOSE_1D IM2COL IM2COL_BACK IM2COL_3D COL2IM_1D CONV_2D CONV_3D CONV_2D_DW "
    "CONV_TRANSPOSE_2D POOL_1D POOL_2D POOL_2D_BACK UPSCALE PAD PAD_REFLECT_1D ROLL ARANGE "
    "TIMESTEP_EMBEDDING ARGSORT TOP_K LEAKY_RELU TRI FILL FLASH_ATTN_EXT FLASH_ATTN_BACK SSM_CONV "
    "SSM_SCAN WIN_PART WIN_UNPART GET_REL_POS ADD_REL_POS RWKV_WKV6 GATED_LINEAR_ATTN RWKV_WKV7 SOLVE_TRI "
    "GATED_DELTA_NET LIGHTNING_INDEXER DSV4_HC_COMB DSV4_HC_PRE DSV4_HC_POST UNARY MAP_CUSTOM1 "
    "MAP_CUSTOM2 MAP_CUSTOM3 CUSTOM CROSS_ENTROPY_LOSS CROSS_ENTROPY_LOSS_BACK OPT_STEP_ADAMW "
    "OPT_STEP_SGD GLU";
constexpr std::string_view kTypes =
    "F32 F16 Q4_0 Q4_1 - - Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K IQ2_XXS IQ2_XS IQ3_XXS IQ1_S "
    "IQ4_NL IQ3_S IQ2_S IQ4_XS I8 I16 I32 I64 F64 IQ1_M BF16 - - - TQ1_0 TQ2_0 - - - MXFP4 NVFP4 Q1_0 "
    "Q2_0";
constexpr std::string_view kUnaryFunctions =
    "ABS SGN NEG STEP TANH ELU RELU SIGMOID GELU GELU_QUICK SILU HARDSWISH HARDSIGMOID EXP EXPM1 SOFTPLUS "
    "GELU_ERF XIELU FLOOR CEIL ROUND TRUNC";
constexpr std::string_view kGluFunctions = "REGLU GEGLU SWIGLU SWIGLU_OAI GEGLU_ERF GEGLU_QUICK";

const std::map<std::string_view, int> kAddedInMinor{{"COL2IM_1D", 15},
                                                    {"LIGHTNING_INDEXER", 17},
                                                    {"DSV4_HC_COMB", 17},
                                                    {"DSV4_HC_PRE", 17},
                                                    {"DSV4_HC_POST", 17}};

std::optional<std::string_view> word_at(std::string_view list, uint64_t number,
                                        int minor = kNewestGgmlMinor) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    list.remove_prefix(std::min(word.size() + 1, list.size()));
    if (kAddedInMinor.contains(word) && kAddedInMinor.at(word) > minor) continue;
    if (number-- == 0) return word == "-" ? std::nullopt : std::optional(word);
  }
  return std::nullopt;
}

}  // namespace

int ggml_minor_version(std::string_view version) {
  int minor = 0;
  if (version.starts_with("0.")) std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  if (minor < kOldestGgmlMinor || minor > kNewestGgmlMinor) {
    throw std::invalid_argument(
        fmt::format("etsim knows the operation numbers of ggml 0.{} to 0.{}, not of '{}'", kOldestGgmlMinor,
                    kNewestGgmlMinor, version));
  }
  return minor;
}

std::optional<std::string_view> ggml_op_name(uint64_t number, int minor_version) {
  return word_at(kOperations, number, minor_version);
}

std::string ggml_type_name(uint64_t number) {
  return std::string(word_at(kTypes, number).value_or(fmt::format("type {}", number)));
}

uint32_t ggml_element_bytes(std::string_view type) {
  static const std::map<std::string_view, uint32_t> kBytes{{"I8", 1},  {"F16", 2}, {"BF16", 2}, {"I16", 2},
                                                           {"F32", 4}, {"I32", 4}, {"I64", 8},  {"F64", 8}};
  return kBytes.contains(type) ? kBytes.at(type) : 0;
}

uint32_t ggml_block_elements(std::string_view type) {
  if (ggml_element_bytes(type) != 0) return 1;
  if (type.starts_with("type ")) return 0;
  if (type == "Q1_0") return 128;
  if (type == "Q2_0" || type == "NVFP4") return 64;
  const bool is_large =
      type.ends_with("_K") || type.starts_with("TQ") || (type.starts_with("IQ") && type != "IQ4_NL");
  return is_large ? 256 : 32;
}

std::string ggml_function_name(std::string_view op, int32_t number) {
  return std::string(word_at(op == "GLU" ? kGluFunctions : kUnaryFunctions, number)
                         .value_or(fmt::format("function {}", number)));
}

}  // namespace etsim::workloads
