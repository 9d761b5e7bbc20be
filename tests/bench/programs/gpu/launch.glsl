// What the shaders share: the runtime's way to pass a group's size and a kernel's arguments.
#extension GL_EXT_buffer_reference : require
layout(local_size_x_id = 0) in;
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(set = 0, binding = 0) uniform Arguments {
  layout(offset = 24) Floats a;
  layout(offset = 32) Floats b;
  layout(offset = 40) Floats result;
  layout(offset = 48) int n;
};
