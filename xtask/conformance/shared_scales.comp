// Loads, stores and atomics whose index is scaled by each shift that NVIDIA's shared accesses can do, and by a larger one.
shared uint cells[1024];

void scaled(const uint stride) {
    uint own = gl_LocalInvocationIndex, other = word(0) % 64;
    // Alone, `before` is negative in some lanes, and `high` wraps when it is scaled.
    uint before = word(1) % 2 + own - 3, high = own | 0x40000000u * (word(2) % 4);
    cells[own * stride] = word(stride);
    barrier();
    SAME(cells[other * stride]);
    SAME(cells[(before % 64 + 3) % 64 * stride]);
    SAME(cells[high * 4 * stride / 4]);
    barrier();
    SAME(atomicAdd(cells[(before + 3 - word(1) % 2) * stride], word(3)));
    barrier();
    atomicAdd(cells[other * stride], 1);
    barrier();
    atomicMax(cells[other * stride], word(4) >> 1);
    barrier();
    SAME(cells[own * stride]);
    barrier();
}

void main() {
    scaled(1);
    scaled(2);
    scaled(4);
    scaled(8);
}
