#include "host/audit/corpus.hpp"

#include "host/storage/error.hpp"

namespace pqrsa::audit {
namespace {

constexpr std::uint64_t kVersion = 1;
constexpr std::size_t kBlockBytes = 1 << 18;
constexpr std::uint32_t kMaxEntryBytes = kMaxModulusBits / 8 + (1 << 20);

using Magic = std::array<char, 8>;
constexpr Magic kMagic{'p', 'q', 'r', 's', 'a', 'C', 'O', 'R'};

struct Header {
  Magic magic = kMagic;
  std::uint64_t version = kVersion;
  std::uint64_t product_limbs = 0;
};

/// Reads a file from its start, and keeps the checksum of what it has given out.
class Input {
 public:
  Input(jobs::Job& job, const storage::File& file) : job_(job), file_(file) {}

  void require(bool sound) const {
    if (!sound) fail(Cause::bad_input, "the corpus {} is damaged or cut short", file_.name());
  }

  /// The bytes are good until the next call.
  std::string_view take(std::size_t length) {
    if (buffer_.size() - start_ < length) {
      buffer_.erase(0, std::exchange(start_, 0));
      const std::size_t held = buffer_.size();
      buffer_.resize(std::max(length, kBlockBytes));
      buffer_.resize(held + file_.read(storage::writable_bytes_of(buffer_).subspan(held)));
      require(buffer_.size() >= length);
      job_.advance(buffer_.size() - held);
    }
    const std::string_view bytes =
        std::string_view(buffer_).substr(std::exchange(start_, start_ + length), length);
    checksum_.update(storage::bytes_of(bytes));
    return bytes;
  }

  template <class Number>
  Number number() {
    return storage::from_words<Number>(storage::words_of(storage::bytes_of(take(sizeof(Number)))));
  }

  void finish() {
    const std::uint64_t checksum = checksum_.value();
    require(number<std::uint64_t>() == checksum && start_ == buffer_.size() &&
            file_.position() == file_.size());
  }

 private:
  jobs::Job& job_;
  const storage::File& file_;
  storage::Checksum checksum_;
  std::string buffer_;
  std::size_t start_ = 0;
};

/// Returns the limbs of the product.
std::uint64_t read_through(jobs::Job& job, const storage::File& file,
                           const std::function<void(const Entry&)>& visit) {
  if (!file.size())
    fail(Cause::bad_input, "the corpus {} is read twice, so it cannot be a pipe", file.name());
  Input input(job, file);
  if (*file.size() < sizeof(Magic) || input.number<Magic>() != kMagic)
    fail(Cause::bad_input, "{} is not a corpus; `pqrsa rsa audit --save` makes one", file.name());
  if (const auto version = input.number<std::uint64_t>(); version != kVersion) {
    fail(Cause::bad_input, "the corpus {} has version {}, and this release reads only {}; upgrade pqrsa",
         file.name(), version, kVersion);
  }
  const auto limbs = input.number<std::uint64_t>();
  input.require(limbs != 0 && limbs <= *file.size() / kLimbBytes);
  for (std::uint64_t left = limbs * kLimbBytes; left > 0;)
    left -= input.take(std::min(left, kBlockBytes)).size();
  while (const auto length = input.number<std::uint32_t>()) {
    input.require(length <= kMaxEntryBytes);
    const std::optional<Entry> entry = Entry::parse(input.take(length));
    input.require(entry && entry->age != Age::fresh);
    visit(*entry);
  }
  input.finish();
  file.seek(sizeof(Header));
  return limbs;
}

}  // namespace

bigint::Integer read_corpus(jobs::Job& job, const storage::File& file,
                            const std::function<void(const Entry&)>& visit) {
  const std::uint64_t limbs =
      job.on_root([&] { return storage::SecretLimbs{read_through(job, file, visit)}; })[0];
  return job.take_in(file, limbs * kLimbBytes).limbs;
}

CorpusWriter::CorpusWriter(jobs::Job& job, bigint::ByteSink sink, const bigint::Integer& product)
    : sink_(std::move(sink)) {
  write(storage::object_bytes(Header{.product_limbs = product.width}));
  bigint::write_bytes(job, product, product.width * kLimbBytes,
                      [&](storage::ConstBytes bytes) { write(bytes); });
}

void CorpusWriter::write(storage::ConstBytes bytes) {
  block_.insert(block_.end(), bytes.begin(), bytes.end());
  if (block_.size() >= kBlockBytes) flush();
}

void CorpusWriter::flush() {
  checksum_.update(block_);
  sink_(block_);
  block_.clear();
}

void CorpusWriter::add(const Entry& entry) {
  const std::string bytes = entry.bytes();
  write(storage::object_bytes(static_cast<std::uint32_t>(bytes.size())));
  write(storage::bytes_of(bytes));
}

void CorpusWriter::finish() {
  write(storage::object_bytes(std::uint32_t{0}));
  flush();
  sink_(storage::object_bytes(checksum_.value()));
}

}  // namespace pqrsa::audit
