#version 450
// Transposes a square matrix through padded tiles in shared memory.
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float target[]; };
layout(push_constant) uniform Push { uint n; };
shared float tile[32][33];

void main() {
    uvec2 lane = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 32;
    for (uint row = 0; row < 32; row += 8) {
        tile[lane.y + row][lane.x] = source[(corner.y + lane.y + row) * n + corner.x + lane.x];
    }
    barrier();
    for (uint row = 0; row < 32; row += 8) {
        target[(corner.x + lane.y + row) * n + corner.y + lane.x] = tile[lane.x][lane.y + row];
    }
}
