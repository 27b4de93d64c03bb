// What every shader is told, which work item an invocation has, and sums over the team that shares an item.
// The constants and the block are filled in by device.cpp.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_KHR_shader_subgroup_arithmetic : require

const uint kSlots = 7;
const uint kSerial = 0, kSubgroup = 1, kTree = 2;

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint kReduction = kSerial;
layout(constant_id = 2) const uint kMode = 0;  // each shader gives it a meaning

// Addresses count bytes from the start of the slot's binding, modulo 2^32. A binding holds only what this
// pass touches, so `first` may be negative while every address that is used is in range.
struct Operand {
  uvec4 ne;
  uvec4 nb;
  uint first;
};

struct Pass {
  Operand operands[kSlots];
  uvec4 origin;  // of the box of work items that this pass covers
  uvec4 extent;
  vec4 numbers;
  uint integer;
  uint items;
};

// Not a uniform buffer, for whose every new content lavapipe compiles the shader again.
layout(binding = 0, std430) readonly buffer Given { Pass given; };
Pass pass;

const uint kTeam = kReduction == kSerial ? 1 : gl_WorkGroupSize.x;

uint lane() { return kReduction == kSerial ? 0 : gl_LocalInvocationIndex; }

uvec4 position_in(uvec4 shape, uint flat_index) {
  const uint row = flat_index / shape.x;
  const uint plane = row / shape.y;
  const uint volume = plane / shape.z;
  return uvec4(flat_index - row * shape.x, row - plane * shape.y, plane - volume * shape.z, volume);
}

// False past the last item. The grid has two dimensions because one may end at 65,535 workgroups.
bool find_item(out uvec4 item) {
  pass = given;  // before any branch, where one load serves all lanes
  const uint group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
  const uint index = kReduction == kSerial ? group * gl_WorkGroupSize.x + gl_LocalInvocationIndex : group;
  item = pass.origin + position_in(pass.extent, index);
  return index < pass.items;
}

shared vec4 partials[kTeam];

vec4 combine(vec4 a, vec4 b, bool largest) { return largest ? max(a, b) : a + b; }

vec4 reduce(vec4 value, bool largest) {
  if (kReduction == kSerial) return value;
  if (kReduction == kSubgroup) {
    value = largest ? subgroupMax(value) : subgroupAdd(value);
    if (subgroupElect()) partials[gl_SubgroupID] = value;
    barrier();
    value = partials[0];
    for (uint i = 1; i < gl_NumSubgroups; ++i) value = combine(value, partials[i], largest);
  } else {
    partials[lane()] = value;
    barrier();
    for (uint width = kTeam / 2; width > 0; width /= 2) {
      if (lane() < width) partials[lane()] = combine(partials[lane()], partials[lane() + width], largest);
      barrier();
    }
    value = partials[0];
  }
  barrier();  // before the next reduction overwrites the partials
  return value;
}

vec4 team_sum(vec4 value) { return reduce(value, false); }
float team_sum(float value) { return reduce(vec4(value), false).x; }
float team_max(float value) { return reduce(vec4(value), true).x; }
