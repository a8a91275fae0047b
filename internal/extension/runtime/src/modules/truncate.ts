import type { TruncationResult } from "@earendil-works/pi-coding-agent";

export const DEFAULT_MAX_LINES = 2000;
export const DEFAULT_MAX_BYTES = 50 * 1024;

interface Limits {
	maxLines?: number;
	maxBytes?: number;
}

/** Each escape stands for one byte. */
const byteLength = (text: string) => (/[^\0-\x7f]/.test(text) ? encodeURIComponent(text.toWellFormed()).replace(/%../g, "%").length : text.length);

function truncate(text: string, { maxLines = DEFAULT_MAX_LINES, maxBytes = DEFAULT_MAX_BYTES }: Limits, fromEnd: boolean): TruncationResult {
	const lines = text ? text.replace(/\n$/, "").split("\n") : [];
	const totals = { totalLines: lines.length, totalBytes: byteLength(text), maxLines, maxBytes, lastLinePartial: false, firstLineExceedsLimit: false };
	if (totals.totalLines <= maxLines && totals.totalBytes <= maxBytes) {
		return { content: text, truncated: false, truncatedBy: null, outputLines: totals.totalLines, outputBytes: totals.totalBytes, ...totals };
	}

	const kept: string[] = [];
	let room = maxBytes + 1; // the last line has no break after it
	for (const line of fromEnd ? lines.reverse() : lines) {
		if (kept.length === maxLines || (room -= byteLength(line) + 1) < 0) break;
		kept.push(line);
	}
	const truncatedBy = room < 0 ? "bytes" : "lines";
	if (room < 0 && kept.length === 0) {
		if (fromEnd) kept.push(lastBytes(lines[0], maxBytes));
		totals[fromEnd ? "lastLinePartial" : "firstLineExceedsLimit"] = true;
	}
	const content = (fromEnd ? kept.reverse() : kept).join("\n");
	return { content, truncated: true, truncatedBy, outputLines: kept.length, outputBytes: byteLength(content), ...totals };
}

function lastBytes(text: string, size: number): string {
	const bytes = new TextEncoder().encode(text.slice(-size - 1));
	const tail = bytes.subarray(Math.max(0, bytes.length - size));
	const start = tail.findIndex((byte) => byte >> 6 !== 0b10);
	return start < 0 ? "" : new TextDecoder().decode(tail.subarray(start));
}

export const truncateHead = (text: string, limits: Limits = {}) => truncate(text, limits, false);
export const truncateTail = (text: string, limits: Limits = {}) => truncate(text, limits, true);

export function truncateLine(line: string, maxChars = 500) {
	const wasTruncated = line.length > maxChars;
	return { text: wasTruncated ? `${line.slice(0, maxChars)}... [truncated]` : line, wasTruncated };
}

export function formatSize(bytes: number): string {
	if (bytes < 1024) return `${bytes}B`;
	return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)}KB` : `${(bytes / 1024 ** 2).toFixed(1)}MB`;
}
