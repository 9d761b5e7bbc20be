#version 460
#extension GL_GOOGLE_include_directive : require
#include "launch.glsl"

void main() {
  int i = int(gl_GlobalInvocationID.x);
  if (i < n) result.at[i] = 2.5 * a.at[i] + b.at[i];
}
