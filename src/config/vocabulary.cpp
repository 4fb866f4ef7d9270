#include "config/vocabulary.hpp"

#include <algorithm>

#include "expr/parse.hpp"
#include "expr/print.hpp"
#include "support/suggest.hpp"

namespace ksweep {
namespace {

template <typename Build>
Formula build_at(const Location& where, Build build) {
  try {
    return {build(), where};
  } catch (const ExprError& error) {
    where.fail("{}", error.what());
  }
}

Expr unexpanded(const Field& field) {
  return field.is_text() ? parse_expression(field.string()) : make_literal(field.scalar());
}

}  // namespace

bool Vocabulary::knows(const std::string& name) const {
  return contains(names_, name) || defines_.contains(name);
}

Strings Vocabulary::known_names() const {
  Strings known = names_;
  for (const auto& define : defines_) known.push_back(define.first);
  return known;
}

void Vocabulary::check_new(const std::string& name, const Location& where) const {
  if (!is_identifier(name)) where.fail("rename it: use letters, digits and _, but no digit first");
  if (contains({"device", "weight", "blocks_per_sm", "true", "false"}, name)) {
    where.fail("\"{}\" is a reserved name; rename it", name);
  }
  if (knows(name)) where.fail("\"{}\" already names an axis, define or parameter; rename it", name);
}

void Vocabulary::declare(const std::string& name, const Location& where) {
  check_new(name, where);
  names_.push_back(name);
}

void Vocabulary::define(const std::vector<Field>& definitions) {
  std::map<std::string, const Field*> pending;
  for (const Field& field : definitions) {
    check_new(field.name(), field);
    pending[field.name()] = &field;
  }
  Strings chain;
  const std::function<Expr(const std::string&)> expand = [&](const std::string& name) -> Expr {
    if (const auto known = defines_.find(name); known != defines_.end()) return known->second.expr;
    if (!pending.contains(name)) return nullptr;
    const Field& field = *pending[name];
    if (contains(chain, name)) {
      field.fail("the defines form a cycle, {} -> {}; break it", join(chain, " -> "), name);
    }
    if (chain.size() == most_json_depth) {
      field.fail("defines nest past the limit of {} levels; flatten them", most_json_depth);
    }
    chain.push_back(name);
    const Formula formula = build_at(field, [&] { return substitute(unexpanded(field), expand); });
    chain.pop_back();
    return defines_.emplace(name, formula).first->second.expr;
  };
  for (const Field& field : definitions) expand(field.name());
}

void Vocabulary::check_names(const Formula& formula, const Strings& others) const {
  for (const std::string& name : names_in(formula.expr)) {
    if (knows(name) || contains(others, name)) continue;
    if (name == "blocks_per_sm") formula.where.fail("use blocks_per_sm only in a CUDA \"grid\"");
    Strings known = known_names();
    known.insert(known.end(), others.begin(), others.end());
    formula.where.fail("unknown name \"{}\" in `{}`; {}", shorten(name, 80),
                       shorten(to_text(formula.expr), 120), suggest(name, known));
  }
}

void Vocabulary::check_defines(const Strings& others) const {
  // Smaller defines are evaluated first, so that an error is reported in the define that causes it
  // and not in one that uses it.
  std::vector<const Formula*> ordered;
  for (const auto& define : defines_) ordered.push_back(&define.second);
  std::stable_sort(ordered.begin(), ordered.end(), [](const Formula* a, const Formula* b) {
    return a->expr->terms < b->expr->terms;
  });
  for (const Formula* formula : ordered) check_names(*formula, others);
}

Formula Vocabulary::read(const Field& field) const {
  return field.is_text() ? parse(field.string(), field) : constant_formula(field.scalar(), field);
}

Formula Vocabulary::parse(std::string_view text, const Location& where) const {
  Formula formula = build_at(where, [&] {
    return substitute(parse_expression(text), [&](const std::string& name) -> Expr {
      const auto found = defines_.find(name);
      return found == defines_.end() ? nullptr : found->second.expr;
    });
  });
  check_names(formula, {});
  return formula;
}

}  // namespace ksweep
