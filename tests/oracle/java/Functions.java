import java.util.Objects;

/** The user functions of the topologies. The twin of neap/functions.lua. */
final class Functions {
    private Functions() {}

    /** Lets any text, a result of earlier steps too, steer a filter or pick a group. */
    static int digest(String text) {
        int sum = 0;
        for (int i = 0; i < text.length(); i++) {
            sum = (sum * 131 + text.charAt(i)) % 1000003;
        }
        return sum;
    }

    static boolean passes(String value) {
        return digest(value) % 3 != 0;
    }

    static String markOrNull(String value) {
        return digest(value) % 4 == 0 ? null : value + "'";
    }

    static String pair(String left, String right) {
        return "<" + Objects.toString(left, "-") + " " + Objects.toString(right, "-") + ">";
    }

    static String pairOrNull(String left, String right) {
        return markOrNull(pair(left, right));
    }

    /** One of the input's keys, or now and then none. */
    static String pointer(String value) {
        int choice = digest(value) % 5;
        return choice == 0 ? null : "a" + choice;
    }

    static String group(String value) {
        return "a" + (digest(value) % 3 + 1);
    }

    static String letter(String key) {
        return key.substring(0, 1);
    }

    // The digest stands for all earlier calls and their order, and keeps the total short.
    static String add(String total, String value) {
        return digest(total) + "+" + value;
    }

    static String sub(String total, String value) {
        return digest(total) + "-" + value;
    }

    static String append(String list, String value) {
        return list + value + ";";
    }

    static String removeOrNull(String list, String value) {
        String rest = (";" + list).replace(";" + value + ";", ";").substring(1);
        return rest.isEmpty() ? null : rest;
    }
}
