// Replaces each number by the count of Collatz steps that take it to 1.
//
// weftc run examples/collatz.wgsl --groups 1 --arg numbers=1,2,3,6,7,27 --print numbers
// numbers: 0 1 7 8 16 111

@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;

// The lanes beyond the end need no test: WGSL checks bounds.
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var n = numbers[id.x];
    var steps = 0u;
    while n > 1 {
        n = select(3 * n + 1, n / 2, n % 2 == 0);
        steps++;
    }
    numbers[id.x] = steps;
}
