import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A SQL file, cut into its SET pairs and the statements that Flink's executeSql takes. */
record SqlScript(Map<String, String> settings, List<String> statements) {
  private static final String STRING = "(?:'[^']*')++";
  private static final Pattern TOKEN =
      Pattern.compile(STRING + "|`[^`]*`|--[^\n]*|/\\*.*?\\*/|.", Pattern.DOTALL);
  private static final Pattern VARIABLE = Pattern.compile("\\$\\$\\{|\\$\\{(\\w+)}");
  private static final Pattern SET =
      Pattern.compile("(?i)SET\\s*(" + STRING + ")\\s*=\\s*(" + STRING + ")");
  private static final Pattern STATEMENT_SET =
      Pattern.compile("(?i)EXECUTE\\s+STATEMENT\\s+SET\\s+BEGIN|BEGIN\\s+STATEMENT\\s+SET");

  /** {@code variables} gives the value of a {@code ${NAME}} in a string, or null if it has none. */
  static SqlScript parse(String text, UnaryOperator<String> variables) {
    var script = new SqlScript(new LinkedHashMap<>(), new ArrayList<>());
    var parts = split(text, variables).iterator();
    while (parts.hasNext()) {
      String part = parts.next();
      Matcher set = SET.matcher(part);
      Matcher opening = STATEMENT_SET.matcher(part);
      if (set.matches()) {
        script.settings.put(unquote(set.group(1)), unquote(set.group(2)));
      } else if (opening.lookingAt()) {
        var inserts = new StringBuilder();
        for (part = part.substring(opening.end()); !part.equalsIgnoreCase("END"); ) {
          if (!part.isEmpty()) inserts.append(part).append(";\n");
          if (!parts.hasNext()) throw new IllegalArgumentException("a statement set has no END");
          part = parts.next();
        }
        script.statements.add("EXECUTE STATEMENT SET BEGIN\n" + inserts + "END");
      } else {
        script.statements.add(part);
      }
    }
    return script;
  }

  /** Cuts at semicolons, drops comments other than hints, and fills in variables. */
  private static List<String> split(String text, UnaryOperator<String> variables) {
    var parts = new ArrayList<String>();
    var part = new StringBuilder();
    for (Matcher tokens = TOKEN.matcher(text + "\n;"); tokens.find(); ) {
      String token = tokens.group();
      if (token.equals(";")) {
        if (!part.toString().isBlank()) parts.add(part.toString().strip());
        part.setLength(0);
      } else if (token.startsWith("--") || token.startsWith("/*") && !token.startsWith("/*+")) {
        part.append(' ');
      } else {
        part.append(token.startsWith("'") ? substitute(token, variables) : token);
      }
    }
    return parts;
  }

  private static String substitute(String literal, UnaryOperator<String> variables) {
    return VARIABLE.matcher(literal).replaceAll(match -> {
      String name = match.group(1);
      String value = name == null ? "${" : variables.apply(name);
      if (value == null) throw new IllegalArgumentException("the variable " + name + " is not set");
      return Matcher.quoteReplacement(value.replace("'", "''"));
    });
  }

  private static String unquote(String literal) {
    return literal.substring(1, literal.length() - 1).replace("''", "'");
  }
}
