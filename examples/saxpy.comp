#version 450
// y = a * x + y
//
// weftc run examples/saxpy.comp --groups 1 --arg a=2 --arg x=range:f32:8 --arg y=1,1,1,1,1,1,1,1 --print y
// y: 1 3 5 7 9 11 13 15

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length()) y[i] = a * x[i] + y[i];
}
