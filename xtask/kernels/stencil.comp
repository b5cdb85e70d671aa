#version 450
// One step of heat flow in a cube, on seven points, with clamped edges.
layout(local_size_x = 32, local_size_y = 4, local_size_z = 2) in;
layout(binding = 0) readonly buffer In { float before[]; };
layout(binding = 1) writeonly buffer Out { float after[]; };
layout(push_constant) uniform Push { int n; };

float at(ivec3 p) {
    p = clamp(p, 0, n - 1);
    return before[(p.z * n + p.y) * n + p.x];
}

void main() {
    ivec3 p = ivec3(gl_GlobalInvocationID);
    float around = at(p - ivec3(1, 0, 0)) + at(p + ivec3(1, 0, 0)) + at(p - ivec3(0, 1, 0)) + at(p + ivec3(0, 1, 0))
                 + at(p - ivec3(0, 0, 1)) + at(p + ivec3(0, 0, 1));
    after[(p.z * n + p.y) * n + p.x] = 0.4 * at(p) + 0.1 * around;
}
