#version 450
// The mean price of an asset along a random path: integer hashing, and normal numbers by Box and Muller's method.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint seeds[]; };
layout(binding = 1) writeonly buffer Out { float means[]; };
layout(push_constant) uniform Push { uint pairs; float drift; float volatility; };

// From 0 to 1, both left out.
float uniform_number(inout uint state) {
    state = state * 1664525u + 1013904223u;
    uint mixed = (state ^ state >> 15) * 0x9e3779b1u;
    return (float(mixed >> 12) + 0.5) / 1048576.0;
}

void main() {
    uint state = seeds[gl_GlobalInvocationID.x];
    float price = 1.0, sum = 0.0;
    for (uint i = 0; i < pairs; i++) {
        float radius = volatility * sqrt(max(-2.0 * log(uniform_number(state)), 0.0));
        float angle = 6.2831853 * (uniform_number(state) - 0.5);
        price *= exp(drift + radius * cos(angle));
        sum += price;
        price *= exp(drift + radius * sin(angle));
        sum += price;
    }
    means[gl_GlobalInvocationID.x] = sum / float(2 * pairs);
}
