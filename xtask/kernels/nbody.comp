#version 450
// The softened gravity of all bodies on each, with tiles of bodies in shared memory. w is the mass.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Out { vec4 accelerations[]; };
layout(push_constant) uniform Push { uint n; float softening; };
shared vec4 tile[256];

void main() {
    vec3 position = bodies[gl_GlobalInvocationID.x].xyz, sum = vec3(0);
    for (uint start = 0; start < n; start += 256) {
        tile[gl_LocalInvocationID.x] = bodies[start + gl_LocalInvocationID.x];
        barrier();
        for (uint j = 0; j < 256; j++) {
            vec3 offset = tile[j].xyz - position;
            float inverse = inversesqrt(dot(offset, offset) + softening);
            sum += offset * (tile[j].w * inverse * inverse * inverse);
        }
        barrier();
    }
    accelerations[gl_GlobalInvocationID.x] = vec4(sum, 0);
}
