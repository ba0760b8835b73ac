#include "connectors/formats/avro/read_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace weir::avro {
namespace {

const Type kNullType{.kind = Kind::kNull, .is_empty = true};

std::string inside(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "." + name;
}

/// The part of the reader's schema that goes with `written`, if there is one.
const Type* counterpart(const Type* reader, const Type& written) {
  if (reader == nullptr || reader->kind != Kind::kUnion) {
    return reader != nullptr && reader->kind == written.kind ? reader : nullptr;
  }
  const auto same = std::ranges::find_if(reader->parts, [&](const Type* branch) {
    return branch->kind == written.kind && branch->name == written.name;
  });
  if (same != reader->parts.end()) return *same;
  const std::optional<std::size_t> branch = reader->find_branch(written.kind);
  return branch ? reader->parts[*branch] : nullptr;
}

/// A renamed field is found under its old name and under its new one.
const RecordField* find_written(const Type& record, const std::string& name,
                                const RecordField* declared) {
  if (const RecordField* field = record.find_field(name)) return field;
  const auto renamed = std::ranges::find_if(record.fields, [&](const RecordField& field) {
    return std::ranges::contains(field.aliases, name) ||
           (declared != nullptr && std::ranges::contains(declared->aliases, field.name));
  });
  return renamed == record.fields.end() ? nullptr : &*renamed;
}

bool is_hopeless(const ReadStep& step) {
  if (step.conversion == Conversion::kUnion) {
    bool has_value = false;
    for (const ReadStep* branch : step.parts) {
      if (branch->from->kind == Kind::kNull) continue;
      if (!branch->is_hopeless) return false;
      has_value = true;
    }
    return has_value;
  }
  return step.conversion == Conversion::kMismatch ||
         std::ranges::any_of(step.parts, &ReadStep::is_hopeless) ||
         std::ranges::any_of(step.members, [](const ReadMember& member) {
           return member.step != nullptr && member.step->is_hopeless;
         });
}

/// `step` is hopeless.
std::string describe_mismatch(const ReadStep& step, const std::string& path) {
  for (const ReadStep* part : step.parts) {
    if (part->is_hopeless && part->from->kind != Kind::kNull) return describe_mismatch(*part, path);
  }
  for (const ReadMember& member : step.members) {
    if (member.step != nullptr && member.step->is_hopeless) {
      return describe_mismatch(*member.step, inside(path, member.name));
    }
  }
  return path.empty() ? step.mismatch()
                      : fmt::format("column {}: {}", quote(path), step.mismatch());
}

}  // namespace

class ReadPlan::Resolver {
 public:
  Resolver(ReadPlan& plan, const Schema& columns, const std::vector<std::size_t>& wanted)
      : plan_(plan), columns_(columns), wanted_(wanted) {}

  const ReadStep& resolve_message(const Type& from, const Type* reader) {
    ReadStep step{.conversion = Conversion::kRow, .from = &from, .to = {.id = TypeId::kRow}};
    if (from.kind == Kind::kUnion) {
      step.conversion = Conversion::kUnion;
      for (const Type* branch : from.parts) step.parts.push_back(&resolve_message(*branch, reader));
    } else if (from.kind == Kind::kRecord) {
      add_members(step, counterpart(reader, from), columns_, wanted_, "");
    } else if (columns_.size() == 1) {
      // Keys are often a bare string or number.
      const Field& column = columns_.front();
      step.members.push_back(
          {.name = column.name,
           .written = &from,
           .step = wanted_.empty() ? nullptr : &resolve(from, reader, column.type, column.name)});
    } else {
      step.conversion = Conversion::kMismatch;
    }
    return keep(std::move(step));
  }

 private:
  /// The table's types are finite, so this ends even if the schema leads back to itself. Sharing
  /// the steps keeps unions of records that hold unions from multiplying.
  const ReadStep& resolve(const Type& from, const Type* reader, const DataType& to,
                          const std::string& path) {
    const ReadStep*& known = known_[{&from, reader, &to}];
    if (known != nullptr) return *known;
    ReadStep step{.conversion = conversion_for_reading(from, to), .from = &from, .to = to};
    const Type* own = counterpart(reader, from);
    if (step.conversion == Conversion::kUnion) {
      for (const Type* branch : from.parts)
        step.parts.push_back(&resolve(*branch, reader, to, path));
    } else if (step.conversion == Conversion::kArray || step.conversion == Conversion::kMap) {
      step.parts.push_back(&resolve(*from.parts.front(), own != nullptr ? own->parts.front() : own,
                                    to.children->back().type, path));
    } else if (step.conversion == Conversion::kRow) {
      std::vector<std::size_t> all(to.children->size());
      std::ranges::iota(all, 0);
      add_members(step, own, *to.children, all, path);
    }
    known = &keep(std::move(step));
    return *known;
  }

  void add_members(ReadStep& step, const Type* reader, const Schema& fields,
                   std::span<const std::size_t> wanted, const std::string& path) {
    const Type& record = *step.from;
    for (const RecordField& field : record.fields) step.members.push_back({field.name, field.type});
    for (std::size_t slot = 0; slot < wanted.size(); ++slot) {
      const Field& field = fields[wanted[slot]];
      const std::string place = inside(path, field.name);
      const RecordField* declared = reader != nullptr ? reader->find_field(field.name) : nullptr;
      const Type* declared_type = declared != nullptr ? declared->type : nullptr;
      ReadMember member{.name = field.name, .slot = slot};
      const RecordField* written = find_written(record, field.name, declared);
      if (written != nullptr && (written->name == field.name || is_free(*written, step, fields))) {
        member.written = written->type;
        member.step = &resolve(*written->type, declared_type, field.type, place);
        step.members[written - record.fields.data()] = std::move(member);
        continue;
      }
      if (declared != nullptr && declared->default_value) {
        member.default_value = *declared->default_value;
        member.step = &resolve(*declared_type, nullptr, field.type, place);
      } else {
        member.step = field.type.nullable ? &resolve(kNullType, nullptr, field.type, place)
                                          : &keep({.to = field.type});
        note_absence(record, fields, field.name, place);
      }
      step.members.push_back(std::move(member));
    }
    std::size_t next = 0;
    for (const ReadMember& member : step.members) {
      if (member.step != nullptr && member.slot != next++) step.is_in_order = false;
    }
  }

  /// Whether no field of the ROW has this one's name, or has found it by an alias.
  static bool is_free(const RecordField& written, const ReadStep& row, const Schema& fields) {
    return !std::ranges::contains(fields, written.name, &Field::name) &&
           row.members[&written - row.from->fields.data()].step == nullptr;
  }

  void note_absence(const Type& record, const Schema& fields, const std::string& name,
                    const std::string& path) {
    if (std::ranges::contains(plan_.absences_, path, &Absence::path)) return;
    std::vector<std::string> unused;
    for (const RecordField& field : record.fields) {
      if (!std::ranges::contains(fields, field.name, &Field::name)) unused.push_back(field.name);
    }
    plan_.absences_.push_back({path, name, std::move(unused)});
  }

  const ReadStep& keep(ReadStep step) {
    step.is_hopeless = is_hopeless(step);
    return plan_.steps_.emplace_back(std::move(step));
  }

  ReadPlan& plan_;
  const Schema& columns_;
  const std::vector<std::size_t>& wanted_;
  std::map<std::tuple<const Type*, const Type*, const DataType*>, const ReadStep*> known_;
};

std::string ReadStep::mismatch() const {
  if (from == nullptr) return "the writer's schema has no such field, but it is NOT NULL";
  // The step for a whole message has no type of its own.
  if (to.id == TypeId::kRow && to.children == nullptr) {
    return fmt::format("the message holds Avro's {}, but a table of several columns needs a record",
                       from->to_string());
  }
  return fmt::format("Avro's {} cannot be read as {}", from->to_string(), to.to_string());
}

ReadPlan::ReadPlan(std::shared_ptr<const AvroSchema> writer,
                   std::shared_ptr<const AvroSchema> reader, const Schema& columns,
                   const std::vector<std::size_t>& wanted)
    : writer_(std::move(writer)), reader_(std::move(reader)) {
  root_ = &Resolver(*this, columns, wanted)
               .resolve_message(*writer_->root, reader_ ? reader_->root : nullptr);
}

std::optional<std::string> ReadPlan::find_mismatch() const {
  if (!root_->is_hopeless) return std::nullopt;
  return describe_mismatch(*root_, "");
}

}  // namespace weir::avro
