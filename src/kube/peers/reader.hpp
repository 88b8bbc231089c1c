#pragma once

#include <initializer_list>

#include "kube/peers/catalog.hpp"
#include "kube/peers/reading.hpp"

namespace allot::kube {

// One pod being read, with the steps that the peers have in common. What is said first holds.
class PeerReader {
 public:
  PeerReader(const Pod& read, const Lineage& owners, const PeerCatalog& objects)
      : pod(&read), lineage(&owners), catalog(&objects) {}

  // An annotation or label of the pod, or else of its owners; empty if there is none.
  const std::string& mark(const std::string& key) const;
  // The same, as a whole number. If it is none, or below `least`, the pod is told.
  std::optional<int> number(const std::string& key, int least);
  // An object of the pod's namespace.
  Field find_own(PeerKind kind, const std::string& name) const;

  // Sets a job key, unless the text is empty.
  void set(const char* key, const std::string& text);
  void add_selector(const std::string& label, const std::string& value);
  void set_priority(std::int64_t priority);
  // Takes the priority of a PriorityClass or a WorkloadPriorityClass, unless the name is empty.
  void set_priority_of(PeerKind kind, const std::string& name);
  // Makes it one of a named group of which `least` pods start together.
  void join_group(const std::string& name, int least);
  // The same for the pods of its controller, or the gang that its owners make.
  void join_siblings(int least);
  // Finds its PodGroup's spec. If that is absent, the pod waits for it.
  Field find_group(PeerKind kind, const std::string& name);

  void hinder(const char* reason, const std::string& message);
  // An object is missing, and perhaps its CRD is new.
  void lack(const char* reason, const std::string& what);
  void refuse(const std::string& what, const std::string& advice);
  void refuse_marks(std::initializer_list<const char*> keys, const std::string& advice);

  const Pod* pod;
  const Lineage* lineage;
  const PeerCatalog* catalog;
  PeerReading reading;

 private:
  void join(const std::string& key, const std::string& name, int least);
};

// One file each.
void read_for_kueue(PeerReader& reader);
void read_for_kai(PeerReader& reader);
void read_for_volcano(PeerReader& reader);

}  // namespace allot::kube
