import java.io.FileInputStream;
import java.io.ObjectInputStream;
import java.util.zip.GZIPInputStream;
import org.codehaus.mojo.animal_sniffer.Clazz;

/** Prints an Animal Sniffer signature file: for each class, its name, its parents and its members. */
class ApiList {
    public static void main(String[] arguments) throws Exception {
        try (var in = new ObjectInputStream(new GZIPInputStream(new FileInputStream(arguments[0])))) {
            for (Clazz type; (type = (Clazz) in.readObject()) != null; ) {
                String parents = type.getSuperClass() + " " + String.join(" ", type.getSuperInterfaces());
                System.out.println(type.getName() + "\t" + parents + "\t" + String.join(" ", type.getSignatures()));
            }
        }
    }
}
