package edge.mtmvis.app;

import org.junit.runners.model.FrameworkMethod;
import org.junit.runners.model.InitializationError;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.internal.bytecode.InstrumentationConfiguration;

/** Robolectric, with one native ONNX Runtime and one set of fixtures for all of its Android versions. */
public final class Runner extends RobolectricTestRunner {
    public Runner(Class<?> tests) throws InitializationError {
        super(tests);
    }

    @Override
    protected InstrumentationConfiguration createClassLoaderConfig(FrameworkMethod method) {
        return new InstrumentationConfiguration.Builder(super.createClassLoaderConfig(method))
                .doNotAcquirePackage("ai.onnxruntime")
                .doNotAcquirePackage("edge.mtmvis.testing")
                .build();
    }
}
