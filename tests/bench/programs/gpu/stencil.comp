#version 460
#extension GL_GOOGLE_include_directive : require
#include "launch.glsl"

void main() {
  int i = int(gl_GlobalInvocationID.x), row = i / n, column = i % n;
  if (row < 1 || row >= n - 1 || column < 1 || column >= n - 1) return;
  result.at[i] = 0.25 * (a.at[i - 1] + a.at[i + 1] + a.at[i - n] + a.at[i + n]);
}
