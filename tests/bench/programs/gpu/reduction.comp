#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "launch.glsl"

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Bits { uint word; };
shared float partials[128];

void main() {
  float sum = 0;
  int stride = int(gl_NumWorkGroups.x * gl_WorkGroupSize.x);
  for (int i = int(gl_GlobalInvocationID.x); i < n; i += stride) sum += a.at[i] * b.at[i];
  sum = subgroupAdd(sum);
  if (subgroupElect()) partials[gl_SubgroupID] = sum;
  barrier();
  if (gl_LocalInvocationID.x != 0) return;
  for (uint each = 1; each < gl_NumSubgroups; each++) sum += partials[each];
  Bits total = Bits(result);
  for (uint seen = 0, old = 1; seen != old;) {
    old = seen;
    seen = atomicCompSwap(total.word, old, floatBitsToUint(uintBitsToFloat(old) + sum));
  }
}
