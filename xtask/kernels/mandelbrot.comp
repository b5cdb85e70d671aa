#version 450
// Escape times: a loop that lanes leave at different iterations. `precise` makes the counts exact.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Out { uint counts[]; };
layout(push_constant) uniform Push { uint n; uint limit; vec2 corner; float step; };

void main() {
    precise vec2 c = corner + vec2(gl_GlobalInvocationID.xy) * step;
    precise vec2 z = vec2(0);
    uint count = 0;
    for (; count < limit; count++) {
        precise vec2 square = z * z;
        precise float norm = square.x + square.y;
        if (norm > 4.0) break;
        z = vec2(square.x - square.y + c.x, (z.x + z.x) * z.y + c.y);
    }
    counts[gl_GlobalInvocationID.y * n + gl_GlobalInvocationID.x] = count;
}
