package edge.mtmvis;

/** One model file, bound by name to its {@link Ports}. It serves one thread at a time. */
interface Engine extends AutoCloseable {
    /** Reads the input ports and fills the output ports. */
    void run();

    @Override
    void close();
}
